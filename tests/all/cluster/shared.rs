//! Lets several tests use one cluster, one after another.
//!
//! A static is never dropped, so a cluster that simply lived in one would outlive the test binary.
//! Instead each test hands the fixture to the next that waits for it, and the last one drops it.
//! The harness starts tests in the order of their names, so with two threads or more, the next test
//! of a module is waiting by then. With one thread, each test starts a fixture of its own.

use std::{
    ops::Deref,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

/// How long the last user waits for another. A scenario can end before the next one has started.
const LINGER: Duration = Duration::from_millis(100);

/// Makes a test of each scenario, for each way to start the fixture.
///
/// `scenarios!(Things: stored_as_v1, stored_as_v2 => [a_replace_keeps_fields])` takes two functions
/// that return `Things` and one that takes `&Things`. It makes the tests
/// `stored_as_v1::a_replace_keeps_fields` and `stored_as_v2::a_replace_keeps_fields`.
///
/// Scenarios run in any order, so each uses names of its own and undoes what would disturb another.
macro_rules! scenarios {
    ($fixture:ident: $($start:ident),+ => $scenarios:tt) => {
        $($crate::cluster::shared::scenarios!(@module $fixture $start $scenarios);)+
    };
    (@module $fixture:ident $start:ident [$($scenario:ident),+ $(,)?]) => {
        mod $start {
            use $crate::cluster::shared::Shared;

            static FIXTURE: Shared<super::$fixture> = Shared::new(super::$start);

            $(
                #[test]
                fn $scenario() {
                    super::$scenario(&FIXTURE.lease());
                }
            )+
        }
    };
}
pub(super) use scenarios;

/// A fixture that lives for as long as some test has it or waits for it.
pub(super) struct Shared<T> {
    start: fn() -> T,
    fixture: Mutex<Option<T>>,
    /// The tests that have it or wait for it.
    users: AtomicUsize,
}

impl<T> Shared<T> {
    pub(super) const fn new(start: fn() -> T) -> Self {
        Self {
            start,
            fixture: Mutex::new(None),
            users: AtomicUsize::new(0),
        }
    }

    /// Waits until no other test has the fixture, and starts it if need be.
    pub(super) fn lease(&self) -> Lease<'_, T> {
        self.users.fetch_add(1, SeqCst);
        // Made first, so that a start which panics is counted out again.
        let mut lease = Lease {
            fixture: self.fixture.lock().unwrap_or_else(PoisonError::into_inner),
            users: &self.users,
        };
        lease.fixture.get_or_insert_with(self.start);
        lease
    }
}

/// One test's sole use of a fixture.
pub(super) struct Lease<'a, T> {
    fixture: MutexGuard<'a, Option<T>>,
    users: &'a AtomicUsize,
}

impl<T> Deref for Lease<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.fixture.as_ref().unwrap()
    }
}

impl<T> Drop for Lease<'_, T> {
    fn drop(&mut self) {
        if self.users.fetch_sub(1, SeqCst) == 1 {
            thread::sleep(LINGER);
        }
        // A test that failed has not tidied up, and must not fail the next one too.
        if self.users.load(SeqCst) == 0 || thread::panicking() {
            *self.fixture = None;
        }
    }
}
