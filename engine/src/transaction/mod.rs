//! The one way in which anything is written: lock, load, edit, verify, journal, publish.
//!
//! Verifying also looks after secrets: references inside them follow changed URNs, new plaintext is encrypted, and new
//! ciphertext is checked.
//!
//! ```no_run
//! use suture_engine::transaction::{Options, Target, Transaction};
//! use suture_engine::store::Backend;
//! use suture_engine::BackendUrl;
//! use suture_engine::{Environment, ops};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let environment = Environment::inherited(std::env::current_dir()?);
//! let backend = Backend::open(&BackendUrl::new("file://~"), &environment)?;
//! let target = Target::Stack(backend.resolve(&"organization/shop/dev".parse()?, None)?);
//!
//! let mut transaction = Transaction::begin(&[target.clone()], Options::new(environment))?;
//! let document = transaction.document_mut(&target)?;
//! let web = document.named("web");
//! ops::set_flag(document, &web, ops::Flag::Protect, true)?;
//! transaction.describe("protect web");
//! transaction.verify()?.commit()?;
//! # Ok(())
//! # }
//! ```

mod commit;
mod conflict;
mod copies;
mod delegated;
mod error;
mod file_moves;
mod follow;
mod interrupt;
pub(crate) mod journal;
mod keys;
mod locks;
mod loose;
mod manual;
mod new_stack;
mod open;
mod options;
mod passphrases;
mod publish;
mod purge;
mod record;
mod recover;
mod rename_stack;
mod repeat;
mod scrub;
mod seal;
mod secrets;
mod state_hash;
mod target;
mod verified;

pub use conflict::Conflict;
pub use error::TransactionError;
pub use file_moves::FileMove;
pub use follow::likely_holder;
pub use interrupt::{Interrupt, Stopped};
pub use journal::{Journal, KEPT_RECORDS, Unfinished};
pub use keys::{KeyError, KeyUse, Need, OpenKey};
pub use manual::{LockError, hold, release};
pub(crate) use open::OtherFile;
pub use open::Transaction;
pub use options::{Notice, Options};
pub(crate) use passphrases::fixed_key;
pub(crate) use publish::Opened;
pub use purge::Purge;
pub use record::{FileChange, FileRef, Health, Record, RecordId, RecordedStack, Rename};
pub use recover::{Outcome, recover, recover_strays};
pub(crate) use seal::Sealing;
pub use target::{Loaded, Target};
pub use verified::{Change, Committed, Verified};
