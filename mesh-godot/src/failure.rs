//! Why a call from a script was refused.

use std::io;

use godot::global::{Error, godot_error};

/// A code for the script, and a sentence for the debugger.
#[derive(Debug)]
pub struct Failure {
    code: Error,
    message: String,
}

impl Failure {
    pub fn new(code: Error, message: impl Into<String>) -> Failure {
        Failure { code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Failure {
        Failure::new(Error::ERR_INVALID_PARAMETER, message)
    }
}

/// Logs the failure of `call`, if it failed, and gives the code to return.
pub fn report(call: &str, result: Result<(), Failure>) -> Error {
    let Err(Failure { code, message }) = result else { return Error::OK };
    godot_error!("{call}: {message}");
    code
}

impl From<mesh_std::Error> for Failure {
    fn from(error: mesh_std::Error) -> Failure {
        use mesh_std::Error::*;
        let code = match error {
            Full => Error::ERR_BUSY,
            NotInSession => Error::ERR_UNCONFIGURED,
            NotHost => Error::ERR_UNAUTHORIZED,
            UnknownPeer => Error::ERR_DOES_NOT_EXIST,
            _ => Error::ERR_INVALID_PARAMETER,
        };
        Failure::new(code, error.to_string())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::new(Error::ERR_CANT_CREATE, error.to_string())
    }
}
