//! Remote backends and key services, against real servers where those run on loopback and against stand-ins elsewhere.

mod access;
mod keys;
mod proxy;
mod servers;
mod stand_ins;
mod storage;
mod target;

/// Runs the conformance suite on one kind of backend.
macro_rules! conformance {
    ($kind:ident $(, $needs:literal)?) => {
        mod $kind {
            use super::target::Target;

            conformance!(@each $kind [$($needs)?]
                storage::bytes_come_back_as_they_were_stored
                storage::a_conditional_write_never_overwrites_another
                storage::one_of_many_racing_writers_wins
                storage::a_listing_is_exact_and_complete
                storage::every_call_survives_a_fault
                storage::a_write_whose_answer_was_lost_is_read_back_and_not_repeated
                storage::a_silent_server_is_given_up_on
            );
        }
    };
    (@each $kind:ident $needs:tt $($module:ident::$test:ident)*) => {
        $(conformance!(@one $kind $needs $module $test);)*
    };
    (@one $kind:ident [$($needs:literal)?] $module:ident $test:ident) => {
        #[test]
        $(#[ignore = $needs])?
        fn $test() {
            super::$module::$test(Target::$kind());
        }
    };
}

conformance!(gcs);
conformance!(s3, "needs SeaweedFS");
conformance!(azure, "needs Azurite");
conformance!(postgres, "needs PostgreSQL");
