//! The providers of spans and of log records.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Instant;

use teardown_core::role::{HasRole, SharedClient};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan, SharedHandle};

use super::super::sdk::error::OTelSdkError;
use super::super::sdk::logs::{
    BatchLogProcessor, LogExporter, LogProcessor, LoggerProviderBuilder, SdkLoggerProvider,
};
use super::super::sdk::trace::{
    BatchSpanProcessor, SdkTracerProvider, SpanExporter, SpanProcessor, TracerProviderBuilder,
};
use super::counting::{CountingExporter, CountingProcessor};
use super::tally::{Tally, is_timeout};

macro_rules! provider {
    (
        $name:ident, $noun:literal, $provider:ident, $builder:ident,
        $exporter:ident, $processor:ident, $batch:ident, $add:ident
    ) => {
        #[doc = concat!("An `", stringify!($provider), "` that counts each ", $noun, ". It derefs to the provider.")]
        ///
        /// Its teardown shuts the provider down for every clone, and waits for the last export for as
        /// long as the budget allows. A clean entry means that the exporter gave `Ok` for everything
        /// since the start. After a failed export or a full queue, it is `Failed` and has the count.
        ///
        /// A second shutdown is `Failed`. An exporter that runs on tokio, as the gRPC one does, needs
        /// its runtime until this entry has ended.
        #[derive(Clone, Debug)]
        pub struct $name {
            provider: $provider,
            tally: Arc<Tally>,
        }

        impl $name {
            /// Adds the exporter to the builder with a batch processor, and builds the provider.
            ///
            /// Of an exporter that the builder has already, only the last batch is checked.
            pub fn new(builder: $builder, exporter: impl $exporter + 'static) -> Self {
                Self::with_processor(builder, exporter, |it| $batch::builder(it).build())
            }

            /// Like [`new`](Self::new), with a processor that you build around the exporter. What
            /// that does not pass on counts as lost, so filter before it.
            pub fn with_processor<E: $exporter, P: $processor + 'static>(
                builder: $builder,
                exporter: E,
                processor: impl FnOnce(CountingExporter<E>) -> P,
            ) -> Self {
                let tally = Arc::<Tally>::default();
                let inner = processor(CountingExporter { inner: exporter, tally: tally.clone() });
                let provider = builder.$add(CountingProcessor { inner, tally: tally.clone() }).build();
                Self { provider, tally }
            }
        }

        impl BoundedTeardown for $name {
            fn into_plan(self) -> Plan {
                let tally = Arc::clone(&self.tally);
                BoundedShutdown::new(stringify!($name))
                    .describe(move || tally.describe($noun))
                    .await_termination(move |remaining| {
                        let began = Instant::now();
                        // The flush is for exporters that are not counted, since the shutdown discards
                        // their result. It stops waiting after 5 s, and the shutdown waits on.
                        let flushed = self.force_flush().or_else(|error| match is_timeout(&error) {
                            true => Ok(()),
                            false => Err(error),
                        });
                        let left = remaining.saturating_sub(began.elapsed());
                        let result = match self.shutdown_with_timeout(left) {
                            Err(error @ OTelSdkError::AlreadyShutdown) => Err(error),
                            ended => flushed.and(ended),
                        };
                        self.tally.judge($noun, result)
                    })
                    .into_plan()
            }
        }

        impl SharedHandle for $name {}

        impl HasRole for $name {
            type Role = SharedClient;
        }

        impl Deref for $name {
            type Target = $provider;

            fn deref(&self) -> &$provider {
                &self.provider
            }
        }
    };
}

provider! {
    Traces, "span", SdkTracerProvider, TracerProviderBuilder,
    SpanExporter, SpanProcessor, BatchSpanProcessor, with_span_processor
}

provider! {
    Logs, "log record", SdkLoggerProvider, LoggerProviderBuilder,
    LogExporter, LogProcessor, BatchLogProcessor, with_log_processor
}
