//! The planner among replicas that lag, race, crash and disagree about the time.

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

/// Every value that an object has had, with the time it was written. The position is its version.
struct History<T>(Vec<(Time, T)>);

impl<T> History<T> {
    fn version_at(&self, time: Time) -> usize {
        self.0
            .iter()
            .rposition(|(written, _)| *written <= time)
            .unwrap_or(0)
    }

    fn swap(&mut self, version: usize, now: Time, value: T) {
        if version + 1 == self.0.len() {
            self.0.push((now, value));
        }
    }

    fn latest(&self) -> &T {
        &self.0.last().unwrap().1
    }
}

struct Process {
    replica: Replica,
    skew: Time,
    asleep_until: Time,
    /// The versions that it has seen of the Secret and of each bundle.
    seen: [usize; 4],
}

struct World {
    rng: Rng,
    now: Time,
    secret: History<State>,
    bundles: [History<Vec<Certificate>>; 3],
    unpatchable: Option<usize>,
    /// Whether the API server takes no writes.
    is_away: bool,
    processes: Vec<Process>,
}

impl World {
    fn new(seed: u64, initial: &[Certificate]) -> Self {
        let bundles = [(); 3].map(|()| History(vec![(0, initial.to_vec())]));
        let secret = History(vec![(0, State::default())]);
        let mut world = Self {
            rng: Rng::with_seed(seed),
            now: START,
            secret,
            bundles,
            unpatchable: None,
            is_away: false,
            processes: Vec::new(),
        };
        world.processes = (0..4).map(|_| world.process()).collect();
        world
    }

    fn process(&mut self) -> Process {
        let replica = Replica::new("a.b.svc".to_owned(), LIFETIMES);
        let seen = [
            self.secret.0.len(),
            self.bundles[0].0.len(),
            self.bundles[1].0.len(),
            self.bundles[2].0.len(),
        ];
        Process {
            replica,
            skew: self.rng.i64(-5 * SECOND..=5 * SECOND),
            asleep_until: 0,
            seen: seen.map(|count| count - 1),
        }
    }

    fn tick(&mut self) {
        self.now += TICK;
        let mut writes = Vec::new();
        for process in self
            .processes
            .iter_mut()
            .filter(|process| process.asleep_until <= self.now)
        {
            let mut late = || self.now - self.rng.i64(0..=LAG);
            process.seen[0] = process.seen[0].max(self.secret.version_at(late()));
            let mut targets = Vec::new();
            for (index, bundle) in self.bundles.iter().enumerate() {
                process.seen[index + 1] = process.seen[index + 1].max(bundle.version_at(late()));
                let bundles = Some(vec![bundle.0[process.seen[index + 1]].1.clone()]);
                targets.push(Target {
                    bundles,
                    failing: self.unpatchable == Some(index),
                });
            }
            let (view, clock) = (
                View {
                    state: &self.secret.0[process.seen[0]].1,
                    targets: &targets,
                },
                self.now + process.skew,
            );
            process.replica.observe(view, clock);
            process.replica.bridge(view.state, clock).unwrap();
            for action in process
                .replica
                .plan(view, clock)
                .into_iter()
                .filter(|_| self.rng.u8(..10) > 0)
            {
                writes.push(match action {
                    Action::Store(change) => Ok((
                        process.seen[0],
                        process.replica.changed(view.state, change, clock).unwrap(),
                    )),
                    Action::Inject { target, bundle } => {
                        Err((target, process.seen[target + 1], bundle))
                    }
                });
            }
        }
        self.rng.shuffle(&mut writes);
        for write in writes.into_iter().filter(|_| !self.is_away) {
            match write {
                Ok((version, state)) => self.secret.swap(version, self.now, state),
                Err((target, _, _)) if self.unpatchable == Some(target) => {}
                Err((target, version, bundle)) => {
                    self.bundles[target].swap(version, self.now, bundle)
                }
            }
        }
    }

    /// Whether every leaf being served is trusted by every copy of this bundle that may be in use.
    fn trusts_all(&self, target: usize) -> bool {
        let copies = &self.bundles[target].0[self.bundles[target].version_at(self.now - LAG)..];
        let awake = self
            .processes
            .iter()
            .filter(|process| process.asleep_until < self.now);
        awake
            .filter_map(|process| process.replica.serving.as_ref())
            .all(|(leaf, authority)| {
                leaf.certificate.not_after > self.now
                    && copies
                        .iter()
                        .all(|(_, bundle)| bundle.contains(authority.as_ref().unwrap()))
            })
    }

    fn run(&mut self, seconds: Time, mut each: impl FnMut(&mut Self)) {
        for _ in 0..seconds * SECOND / TICK {
            self.tick();
            each(self);
        }
    }

    fn authority(&self) -> Certificate {
        self.secret.latest().current.clone().unwrap().certificate
    }
}

#[test]
fn every_served_leaf_is_trusted_by_every_bundle() {
    for seed in 0..25 {
        let mut world = World::new(seed, &[]);
        let mut authorities = Vec::new();
        world.run(600, |world| {
            assert!(
                (0..3).all(|target| world.trusts_all(target)),
                "seed {seed}, {} ms in",
                world.now - START
            );
            authorities.extend(
                world
                    .secret
                    .latest()
                    .current
                    .clone()
                    .map(|current| current.certificate),
            );
            // The first replica stays up, as a disruption budget would have it.
            let victim = world.rng.usize(1..4);
            match world.rng.u16(..400) {
                0..4 => world.processes[victim] = world.process(),
                4 => {
                    world.processes[victim].asleep_until =
                        world.now + world.rng.i64(10..300) * SECOND
                }
                5 if world.secret.latest().leaf.is_some() => {
                    world.secret.0.push((world.now, State::default()))
                }
                _ => {}
            }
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
    let writes = world.secret.0.len();
    world.run(120, |_| {});
    assert!((2..=4).contains(&(world.secret.0.len() - writes)));
    assert!(world.bundles.iter().all(|bundle| bundle.0.len() == 2));
}

#[test]
fn others_certificates_stay_for_the_overlap_and_then_go() {
    let foreign = Identity::authority(START, 9000 * SECOND)
        .unwrap()
        .certificate;
    let mut world = World::new(2, std::slice::from_ref(&foreign));
    world.run(70, |world| {
        assert!(
            world
                .bundles
                .iter()
                .all(|bundle| bundle.latest().contains(&foreign))
        )
    });
    world.run(40, |_| {});
    assert!(
        world
            .bundles
            .iter()
            .all(|bundle| *bundle.latest() == [world.authority()])
    );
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
    assert!(
        (0..3).all(|target| world.trusts_all(target) && world.bundles[target].latest().len() == 1)
    );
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
