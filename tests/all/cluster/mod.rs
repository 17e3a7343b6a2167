mod admission;
mod certificates;
mod doctor;
mod documented;
mod embedding;
mod guard;
mod install;
mod life_cycle;
mod lossless;
mod outage;
mod reload;
mod schemas;
mod upgrade;

const BINARY: &str = env!("CARGO_BIN_EXE_hubspoke");
const BACKUPS: &str = "backups.example.com";
