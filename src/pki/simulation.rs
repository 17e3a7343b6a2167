//! The planner among replicas that lag, race, crash and disagree about the time.
//!
//! A [`World`] has one Secret, some bundles and some replicas. On each tick every replica that is
//! awake plans on a view that is a little out of date. Some of the writes are lost, and the rest
//! arrive in any order.

use fastrand::Rng;

use super::*;

const LIFETIMES: Lifetimes = Lifetimes {
    leaf: 80 * SECOND,
    authority: 240 * SECOND,
};
const START: Time = 1_800_000_000 * SECOND;
const TICK: Time = 500;
/// How far behind an API server's copy of a bundle may be, and a replica's watch.
const LAG: Time = 2 * SECOND;
/// How far a replica's clock may be off.
const SKEW: Time = 5 * SECOND;
const TARGETS: usize = 3;
const REPLICAS: usize = 4;

/// Every value that an object has had, with the time it was written. The position is its version.
struct History<T>(Vec<(Time, T)>);

impl<T> History<T> {
    fn version_at(&self, time: Time) -> usize {
        self.0
            .iter()
            .rposition(|(written, _)| *written <= time)
            .unwrap_or(0)
    }

    fn latest_version(&self) -> usize {
        self.0.len() - 1
    }

    fn get(&self, version: usize) -> &T {
        &self.0[version].1
    }

    fn latest(&self) -> &T {
        self.get(self.latest_version())
    }

    /// Compare-and-swap.
    fn swap(&mut self, version: usize, now: Time, value: T) {
        if version == self.latest_version() {
            self.0.push((now, value));
        }
    }

    /// Moves a watch on to a version from the last [`LAG`], and never back.
    fn catch_up(&self, seen: &mut usize, now: Time, rng: &mut Rng) {
        *seen = self.version_at(now - rng.i64(0..=LAG)).max(*seen);
    }
}

struct Process {
    replica: Replica,
    skew: Time,
    asleep_until: Time,
    /// The versions that its watches have reached.
    seen_secret: usize,
    seen_bundles: [usize; TARGETS],
}

/// A write on its way, with the version that it was planned on.
enum Write {
    Secret {
        version: usize,
        state: Box<State>,
    },
    Bundle {
        target: usize,
        version: usize,
        bundle: Vec<Certificate>,
    },
}

struct World {
    rng: Rng,
    now: Time,
    secret: History<State>,
    bundles: [History<Vec<Certificate>>; TARGETS],
    unpatchable: Option<usize>,
    /// Whether the API server takes no writes.
    is_away: bool,
    processes: Vec<Process>,
}

impl World {
    /// Every bundle starts with `initial`.
    fn new(seed: u64, initial: &[Certificate]) -> Self {
        let mut world = Self {
            rng: Rng::with_seed(seed),
            now: START,
            secret: History(vec![(0, State::default())]),
            bundles: std::array::from_fn(|_| History(vec![(0, initial.to_vec())])),
            unpatchable: None,
            is_away: false,
            processes: Vec::new(),
        };
        world.processes = (0..REPLICAS).map(|_| world.new_process()).collect();
        world
    }

    fn new_process(&mut self) -> Process {
        Process {
            replica: Replica::new("a.b.svc".to_owned(), LIFETIMES),
            skew: self.rng.i64(-SKEW..=SKEW),
            asleep_until: 0,
            seen_secret: self.secret.latest_version(),
            seen_bundles: self.bundles.each_ref().map(History::latest_version),
        }
    }

    /// Calls `each` after every tick.
    fn run(&mut self, seconds: Time, mut each: impl FnMut(&mut Self)) {
        for _ in 0..seconds * SECOND / TICK {
            self.tick();
            each(self);
        }
    }

    fn tick(&mut self) {
        self.now += TICK;
        let mut writes = Vec::new();
        for index in 0..REPLICAS {
            if self.processes[index].asleep_until <= self.now {
                self.step(index, &mut writes);
            }
        }
        self.rng.shuffle(&mut writes);
        if !self.is_away {
            for write in writes {
                self.apply(write);
            }
        }
    }

    /// One replica looks and plans, as `cluster::keeper` would have it.
    fn step(&mut self, index: usize, writes: &mut Vec<Write>) {
        let process = &mut self.processes[index];
        self.secret
            .catch_up(&mut process.seen_secret, self.now, &mut self.rng);
        let mut targets = Vec::new();
        for (target, history) in self.bundles.iter().enumerate() {
            let seen = &mut process.seen_bundles[target];
            history.catch_up(seen, self.now, &mut self.rng);
            targets.push(Target {
                bundles: Some(vec![history.get(*seen).clone()]),
                failing: self.unpatchable == Some(target),
            });
        }

        let view = View {
            state: self.secret.get(process.seen_secret),
            targets: &targets,
        };
        let clock = self.now + process.skew;
        process.replica.observe(view, clock);
        process.replica.bridge(view.state, clock).unwrap();

        for action in process.replica.plan(view, clock) {
            let is_lost = self.rng.u8(..10) == 0;
            if is_lost {
                continue;
            }
            writes.push(match action {
                Action::Store(change) => Write::Secret {
                    version: process.seen_secret,
                    state: Box::new(process.replica.changed(view.state, change, clock).unwrap()),
                },
                Action::Inject { target, bundle } => Write::Bundle {
                    target,
                    version: process.seen_bundles[target],
                    bundle,
                },
            });
        }
    }

    fn apply(&mut self, write: Write) {
        match write {
            Write::Secret { version, state } => self.secret.swap(version, self.now, *state),
            Write::Bundle { target, .. } if self.unpatchable == Some(target) => {}
            Write::Bundle {
                target,
                version,
                bundle,
            } => {
                self.bundles[target].swap(version, self.now, bundle);
            }
        }
    }

    /// Now and then restarts a replica, freezes one, or deletes the Secret.
    fn misbehave(&mut self) {
        // The first replica stays up, as a disruption budget would have it.
        let victim = self.rng.usize(1..REPLICAS);
        match self.rng.u16(..400) {
            0..4 => self.processes[victim] = self.new_process(),
            4 => self.processes[victim].asleep_until = self.now + self.rng.i64(10..300) * SECOND,
            5 if self.secret.latest().leaf.is_some() => {
                self.secret.0.push((self.now, State::default()));
            }
            _ => {}
        }
    }

    /// Whether every leaf being served is trusted by every copy of this bundle that may be in use.
    fn trusts_all(&self, target: usize) -> bool {
        let history = &self.bundles[target];
        let copies = &history.0[history.version_at(self.now - LAG)..];
        for process in &self.processes {
            if process.asleep_until < self.now
                && let Some(leaf) = process.replica.leaf()
            {
                let authority = process.replica.authority().unwrap();
                let is_trusted = copies.iter().all(|(_, copy)| copy.contains(authority));
                if leaf.certificate.has_expired(self.now) || !is_trusted {
                    return false;
                }
            }
        }
        true
    }

    fn authority(&self) -> Certificate {
        self.secret.latest().current_authority().unwrap().clone()
    }
}

#[test]
fn every_served_leaf_is_trusted_by_every_bundle() {
    for seed in 0..25 {
        let mut world = World::new(seed, &[]);
        let mut authorities = Vec::new();
        world.run(600, |world| {
            let elapsed = world.now - START;
            for target in 0..TARGETS {
                assert!(world.trusts_all(target), "seed {seed}, {elapsed} ms in");
            }
            authorities.extend(world.secret.latest().current_authority().cloned());
            world.misbehave();
        });
        authorities.dedup();
        assert!(
            authorities.len() >= 3,
            "seed {seed}: the CA must have rotated"
        );
    }
}

#[test]
fn leaves_are_renewed_without_touching_a_bundle() {
    let mut world = World::new(1, &[]);
    world.run(20, |_| {});
    let before = world.secret.latest_version();
    world.run(120, |_| {});
    assert!((2..=4).contains(&(world.secret.latest_version() - before)));
    for bundle in &world.bundles {
        assert_eq!(bundle.latest_version(), 1);
    }
}

#[test]
fn others_certificates_stay_for_the_overlap_and_then_go() {
    let foreign = Identity::authority(START, 9000 * SECOND)
        .unwrap()
        .certificate;
    let mut world = World::new(2, std::slice::from_ref(&foreign));
    world.run(70, |world| {
        for bundle in &world.bundles {
            assert!(bundle.latest().contains(&foreign));
        }
    });
    world.run(40, |_| {});
    for bundle in &world.bundles {
        assert_eq!(*bundle.latest(), [world.authority()]);
    }
}

#[test]
fn an_unpatchable_target_delays_the_switch_until_the_ca_is_about_to_expire() {
    let mut world = World::new(3, &[]);
    world.run(20, |_| {});
    let first = world.authority();
    world.unpatchable = Some(0);
    world.run(185, |world| {
        assert!(world.authority() == first && world.trusts_all(0))
    });
    world.run(60, |world| {
        assert!(world.trusts_all(1) && world.trusts_all(2))
    });
    assert_ne!(world.authority(), first);
}

#[test]
fn an_expired_secret_is_replaced() {
    let mut world = World::new(4, &[]);
    world.run(20, |_| {});
    world.now += 1000 * SECOND;
    world.run(25, |_| {});
    for target in 0..TARGETS {
        assert!(world.trusts_all(target));
        assert_eq!(world.bundles[target].latest().len(), 1);
    }
}

#[test]
fn replicas_outlast_their_leaf_while_the_api_server_is_away() {
    let mut world = World::new(5, &[]);
    world.run(20, |_| {});
    world.is_away = true;
    world.run(130, |world| assert!(world.trusts_all(0)));
    world.is_away = false;
    world.run(130, |world| assert!(world.trusts_all(0)));
}
