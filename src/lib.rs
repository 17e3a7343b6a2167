//! x
#![allow(dead_code, unused_imports)]
mod problem; mod json; mod schema; mod yaml; mod convert;
