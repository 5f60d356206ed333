//! Remote backends and key services, against real servers where those run on loopback and against stand-ins elsewhere.

mod access;
mod commands;
mod fleet;
mod hosted;
mod hosted_leases;
mod hosted_migrations;
mod hosted_races;
mod hosted_rehearsals;
mod interop;
mod keys;
mod migrate;
mod objects;
mod proxy;
mod pulumi_cloud;
mod races;
mod roles;
mod round_trips;
mod servers;
mod sign_in;
mod sst;
mod stand_ins;
mod storage;
mod target;
mod transactions;
mod vault;

/// Runs the conformance suite on one kind of backend.
macro_rules! conformance {
    ($kind:ident, $where:ident $(, $needs:literal)?) => {
        mod $kind {
            conformance!(@each $kind [$($needs)?]
                storage::bytes_come_back_as_they_were_stored
                storage::a_conditional_write_never_overwrites_another
                storage::a_listing_is_exact_and_complete
                races::an_update_at_any_step_loses_nothing
                transactions::two_clients_exclude_each_other
                transactions::a_writer_that_ignores_the_lock_is_not_overwritten
                transactions::a_killed_move_is_finished_or_dropped
                commands::a_damaged_stack_is_repaired_renamed_and_taken_back
                commands::a_held_lock_admits_only_its_holder
            );
            conformance!(@$where $kind [$($needs)?]);
        }
    };
    // A disk has no network to fail, and there a condition is checked just before the write, not with it.
    (@local $kind:ident $needs:tt) => {
        conformance!(@each $kind $needs commands::the_legacy_layout_is_upgraded);
    };
    (@remote $kind:ident $needs:tt) => {
        conformance!(@local $kind $needs);
        conformance!(@each $kind $needs storage::one_of_many_racing_writers_wins);
        conformance!(@network $kind $needs);
    };
    // SST's homes have no layouts. Cloudflare's API has no conditional write, and moto's is not atomic.
    (@nothing_more $kind:ident $needs:tt) => {};
    (@network $kind:ident $needs:tt) => {
        conformance!(@each $kind $needs
            storage::every_call_survives_a_fault
            storage::a_write_whose_answer_was_lost_is_read_back_and_not_repeated
            storage::a_silent_server_is_given_up_on
            transactions::a_move_loses_nothing_on_a_bad_network
            transactions::an_outage_in_mid_commit_leaves_the_stacks_locked_for_recovery
            transactions::an_edit_downloads_the_checkpoint_once_and_can_be_undone
        );
    };
    (@each $kind:ident $needs:tt $($module:ident::$test:ident)*) => {
        $(conformance!(@one $kind $needs $module $test);)*
    };
    (@one $kind:ident [$($needs:literal)?] $module:ident $test:ident) => {
        #[test]
        $(#[ignore = $needs])?
        fn $test() {
            super::$module::$test(super::target::Target::$kind());
        }
    };
}

conformance!(file, local);
conformance!(gcs, remote);
conformance!(s3, remote, "needs SeaweedFS");
conformance!(minio, remote, "needs MinIO");
conformance!(ceph, remote, "needs Ceph");
conformance!(azure, remote, "needs Azurite");
conformance!(postgres, remote, "needs PostgreSQL");
conformance!(sst_local, nothing_more);
conformance!(sst_cloudflare, network);
conformance!(sst_aws, network, "needs moto");
