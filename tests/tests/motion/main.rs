//! Dead reckoning between real sessions on the simulator.

/// Runs each story under free pacing and under token pacing.
macro_rules! under_both_pacings {
    ($($story:ident),* $(,)?) => {$(
        mod $story {
            #[test]
            fn free() {
                super::$story(mesh_proto::Pacing::Free);
            }

            #[test]
            fn token() {
                super::$story(mesh_proto::Pacing::Token);
            }
        }
    )*};
}

mod accuracy;
mod extremes;
mod ownership;
mod paths;
mod reporting;
mod stage;
mod throttling;
mod viewing;
