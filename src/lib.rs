//! x
#![allow(dead_code, unused_imports)]
mod problem; mod json; mod schema; mod yaml;
mod expr; mod convert;
mod rules; mod converter; mod review;
mod throttle; mod pki; mod cluster;
