//! How a public method notes its call in a recording. Without the `record` feature these expand to nothing.

/// Takes the session, and the method's variant of `record::call::Call`.
macro_rules! record {
    ($session:expr, $($call:tt)+) => {
        #[cfg(feature = "record")]
        if $session.engine.router.plaintext.recorder.is_on() {
            let call = $crate::session::record::call::Call::$($call)+;
            $session.engine.router.plaintext.recorder.write_call(&call);
        }
    };
}

/// Takes a transaction, and the method's variant of `record::call::TransactionCall`.
macro_rules! record_step {
    ($transaction:expr, $($call:tt)+) => {
        record!($transaction.session, InTransaction($crate::session::record::call::TransactionCall::$($call)+));
    };
}
