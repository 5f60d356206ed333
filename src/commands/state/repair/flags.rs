//! The choices that flags make.

use clap::ValueEnum;
use suture_engine::repair::Others;
use suture_engine::state::select::Selector;
use suture_engine::state::urn::ProviderRef;
use suture_engine::tasks::repair::RepairRequest;

use crate::app::placeholder::filled_in;

#[derive(clap::Args)]
#[command(next_help_heading = "Choices")]
pub struct ChoiceFlags {
    /// Bring this missing resource or provider back from history, with all that it depends on
    #[arg(long, value_name = "URN", value_parser = filled_in::<Selector>)]
    restore: Vec<Selector>,

    /// Remove the edges to this missing resource; its children keep their URNs
    #[arg(long, value_name = "URN", value_parser = filled_in::<Selector>)]
    drop: Vec<Selector>,

    /// Add an empty component in place of this missing parent
    #[arg(long, value_name = "URN", value_parser = filled_in::<Selector>)]
    stand_in: Vec<Selector>,

    /// Move the children of this missing parent under the root, which changes their URNs
    #[arg(long, value_name = "URN", value_parser = filled_in::<Selector>)]
    move_to_root: Vec<Selector>,

    /// Make each lost provider again, with its URN and id and the inputs that a preview of the program shows
    #[arg(long)]
    recreate_providers: bool,

    /// Where a provider is gone and exactly one of its package is left, use that one; other inputs replace resources
    #[arg(long)]
    repoint_providers: bool,

    /// Use one provider in place of a lost one, each given as URN::ID; other inputs replace resources
    #[arg(long, num_args = 2, value_names = ["LOST", "LIVE"])]
    repoint: Vec<ProviderRef>,

    /// Of a URN that is live more than once, keep the copy with this id, or the Nth as #N
    #[arg(long, num_args = 2, value_names = ["SELECTOR", "COPY"])]
    keep: Vec<String>,

    /// What becomes of the copies that --keep leaves out, if they have other ids
    #[arg(long, value_name = "FATE", requires = "keep")]
    others: Option<Fate>,

    /// Break a cycle by removing the edges from one resource to another
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"])]
    cut: Vec<Selector>,

    /// Put the state's salt into the settings file, whose own does not open its secure values
    #[arg(long)]
    restore_salt: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Fate {
    /// They leave the state, and stay in the cloud
    Forget,
    /// The next update deletes them in the cloud
    Delete,
}

impl ChoiceFlags {
    pub fn request(&self) -> RepairRequest {
        let mut request = RepairRequest::default();
        request.restore = self.restore.clone();
        request.drop = self.drop.clone();
        request.stand_in = self.stand_in.clone();
        request.move_to_root = self.move_to_root.clone();
        request.recreate_providers = self.recreate_providers;
        request.repoint_providers = self.repoint_providers;
        request.repoint = pairs(&self.repoint).collect();
        request.keep = pairs(&self.keep).map(|(selector, copy)| (Selector::new(selector), copy)).collect();
        request.others = self.others.map(|fate| match fate {
            Fate::Forget => Others::Forget,
            Fate::Delete => Others::Delete,
        });
        request.cut = pairs(&self.cut).collect();
        request.restore_salt = self.restore_salt;
        request
    }
}

fn pairs<T: Clone>(values: &[T]) -> impl Iterator<Item = (T, T)> {
    values.as_chunks().0.iter().map(|[first, second]| (first.clone(), second.clone()))
}
