//! The same tests for each line of opentelemetry_sdk.

macro_rules! line {
    ($module:ident, $api:ident, $sdk:ident) => {
        #[path = "."]
        mod $module {
            use teardown_core::clients::$module as ours;
            use {::$api as api, ::$sdk as sdk};
            #[allow(clippy::duplicate_mod, reason = "it is compiled once for each line")]
            mod providers;
        }
    };
}

line!(
    opentelemetry_sdk_0_31,
    opentelemetry_0_31,
    opentelemetry_sdk_0_31
);
line!(
    opentelemetry_sdk_0_32,
    opentelemetry_0_32,
    opentelemetry_sdk_0_32
);
line!(opentelemetry_sdk_0_33, opentelemetry, opentelemetry_sdk);
