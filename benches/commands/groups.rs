//! What is compared with what.

use crate::report::{Report, Row, Side};
use crate::runner::Runner;
use crate::stacks::{Format, SERVICE_SIZE, Shape, State};
use crate::work::Line;
use crate::work::Verb::{self, *};
use crate::work::Work::{self, Pulumi, Suture};

const EDITS: [Verb; 3] = [Rename, Unprotect, Delete];
const LARGE: usize = 10_000;
const HUGE: usize = 100_000;
/// The smaller size of the states in the group `growth`.
const MODEST: usize = 2_000;
const MODEST_PENDING: usize = 500;
const SMOKE_DIVISOR: usize = 100;

type Group = (&'static str, fn(&mut Bench));

pub const GROUPS: [Group; 13] = [
    ("small", |bench| bench.edits(&[100, 1000])),
    ("large", |bench| bench.edits(&[LARGE])),
    ("copy", Bench::copy),
    ("read", Bench::read),
    ("move", |bench| bench.on_large(Move, Pulumi(Move))),
    ("plan", |bench| bench.on_large(Plan, Suture(Rename))),
    ("lsp", |bench| bench.on_large(Diagnostics, Suture(Verify))),
    ("formats", Bench::formats),
    ("scale", Bench::scale),
    ("chain", |bench| bench.growth(Shape::Chain, &[Verify, List, Rename, DeleteWithDependents, Repair])),
    ("growth", Bench::unusual_growth),
    ("remote", crate::remote::run),
    ("search", crate::search::run),
];

pub struct Bench {
    pub runner: Runner,
    pub report: Report,
    pub is_smoke: bool,
}

impl Bench {
    fn edits(&mut self, sizes: &[usize]) {
        for &resources in sizes {
            let state = self.state(resources, Shape::Services);
            for verb in EDITS {
                self.compare((Suture(verb), state), (Pulumi(verb), state));
            }
        }
    }

    fn copy(&mut self) {
        for verb in EDITS {
            self.on_large(verb, Work::Copy);
        }
    }

    fn read(&mut self) {
        for verb in [Verify, List] {
            self.on_large(verb, Pulumi(Export));
        }
    }

    fn formats(&mut self) {
        let large = self.state(LARGE, Shape::Services);
        let [minified, gzip] = [Format::Minified, Format::Gzip].map(|format| State { format, ..large });
        for state in [minified, gzip, self.state(130, Shape::Wide)] {
            self.compare((Suture(Rename), state), (Pulumi(Rename), state));
            self.compare((Suture(Rename), state), (Work::Copy, state));
            self.compare((Suture(Verify), state), (Pulumi(Export), state));
        }
    }

    fn scale(&mut self) {
        self.growth(Shape::Services, &[Verify, List, Rename, Unprotect, Delete, Move, Repair]);
        // How the machine itself grows.
        let [huge, large] = [HUGE, LARGE].map(|resources| (Work::Copy, self.state(resources, Shape::Services)));
        self.compare(huge, large);
    }

    fn growth(&mut self, shape: Shape, verbs: &[Verb]) {
        for &verb in verbs {
            let states = [HUGE, LARGE].map(|resources| self.state(resources, shape));
            let [huge, large] = if verb == Repair { states.map(State::reversed) } else { states };
            self.compare((Suture(verb), huge), (Suture(verb), large));
        }
    }

    /// Inputs that grow in other ways than by their resources alone.
    fn unusual_growth(&mut self) {
        self.runner.is_brief = true;
        for (verb, shape) in [
            (Verify, Shape::Pending),
            (RepairOffline, Shape::Pending),
            (PendingList, Shape::Pending),
            (PlanOf(Line::Move), Shape::Flat),
            (PlanOf(Line::Set), Shape::Flat),
            (PlanOf(Line::Delete), Shape::Flat),
            (PlanOf(Line::Adopt), Shape::Pending),
            (PlanOf(Line::Rename), Shape::Hub),
            (Verify, Shape::Copies),
            (Rename, Shape::Copies),
        ] {
            let size = if shape == Shape::Pending { MODEST_PENDING } else { MODEST };
            let [more, fewer] = [10 * size, size].map(|resources| (Suture(verb), self.state(resources, shape)));
            self.compare(more, fewer);
        }
        self.runner.is_brief = false;
    }

    fn on_large(&mut self, verb: Verb, other: Work) {
        let state = self.state(LARGE, Shape::Services);
        self.compare((Suture(verb), state), (other, state));
    }

    fn compare(&mut self, ours: (Work, State), other: (Work, State)) {
        // A few samples of Pulumi fill the time in which ours should get many.
        let [our, its] = match other.0 {
            Pulumi(_) => [ours, other].map(|task| self.runner.measure([task])[0]),
            _ => self.runner.measure([ours, other]),
        };
        let [ours, other] =
            [(ours, our), (other, its)].map(|((work, state), measurement)| Side { work, state, measurement });
        self.report.add(Row { ours, other });
    }

    pub fn state(&self, resources: usize, shape: Shape) -> State {
        State::new(if self.is_smoke { (resources / SMOKE_DIVISOR).max(SERVICE_SIZE) } else { resources }, shape)
    }
}
