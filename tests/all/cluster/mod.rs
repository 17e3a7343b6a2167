mod admission;
mod certificates;
mod doctor;
mod install;
mod life_cycle;
mod lossless;
mod outage;
mod schemas;

const BINARY: &str = env!("CARGO_BIN_EXE_hubspoke");
const BACKUPS: &str = "backups.example.com";
