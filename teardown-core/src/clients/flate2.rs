use std::io;

use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use teardown_core::{BoundedShutdown, BoundedTeardown, FinishWrite, Plan};

macro_rules! encoders {
    ($($encoder:ident),*) => {$(
        impl<W: FinishWrite> FinishWrite for $encoder<W> {
            fn finish_write(self) -> io::Result<()> {
                self.finish()?.finish_write()
            }
        }

        /// Writes the rest of the stream with its trailer, and [finishes](FinishWrite) the writer
        /// inside, which syncs a file.
        impl<W: FinishWrite> BoundedTeardown for $encoder<W> {
            fn into_plan(self) -> Plan {
                BoundedShutdown::new(stringify!($encoder))
                    .shutdown(move || self.finish_write())
                    .into_plan()
            }
        }
    )*};
}

encoders!(DeflateEncoder, GzEncoder, ZlibEncoder);
