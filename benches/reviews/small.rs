//! What a review of one object costs, which is how the API server sends them.

use crate::{
    Review, Workload,
    baselines::Baseline,
    subject::{Sample, template},
};

/// Many short rounds, so that the median is one that nothing disturbed.
const ROUNDS: usize = 36;
const REVIEWS_PER_ROUND: usize = 500;

pub(crate) fn print_table(workload: &Workload, reviews: &[Review]) {
    let mut subjects = [
        workload.start_hubspoke(),
        Baseline::Echo.start(),
        workload.start_kube(),
        Baseline::EchoOnOneThread.start(),
    ];
    println!(
        "| Review | CPU, µs | echo | kube-rs | one-thread echo | times echo \
         | p50, µs | echo | p99, µs | echo |"
    );
    println!("|---|{}", "--:|".repeat(9));
    for review in reviews {
        let template = template(&review.body, 1, 0);
        let mut samples = <[Sample; 4]>::default();
        // The servers take turns, so that a busy moment hits all alike.
        for _ in 0..ROUNDS {
            for (subject, sample) in subjects.iter_mut().zip(&mut samples) {
                subject.round(&template, REVIEWS_PER_ROUND, sample);
            }
        }
        print_row(&review.name, samples);
    }
}

fn print_row(name: &str, mut samples: [Sample; 4]) {
    print!("| {name} |");
    for sample in &mut samples {
        print!(" {:.1} |", sample.cpu() * 1e6);
    }
    let [ours, echo, ..] = &mut samples;
    print!(" {:.2} |", ours.cpu() / echo.cpu());
    for percent in [50, 99] {
        print!(" {} |", ours.latency(percent).as_micros());
        print!(" {} |", echo.latency(percent).as_micros());
    }
    println!();
}
