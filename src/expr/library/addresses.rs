//! Whether strings are IP addresses and networks, as strictly as Kubernetes' CEL reads them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{Function, Outcome, Value, unary};

pub(super) const FUNCTIONS: &[Function] = &[unary("isIP", is_ip), unary("isCIDR", is_cidr)];

fn is_ip(text: &Value) -> Outcome {
    Ok(Value::Bool(address(text.as_str()?).is_some()))
}

fn is_cidr(text: &Value) -> Outcome {
    Ok(Value::Bool(prefix_length(text.as_str()?).is_some()))
}

/// Kubernetes refuses IPv4 addresses that are written as IPv6.
fn address(text: &str) -> Option<IpAddr> {
    let address: IpAddr = text.parse().ok()?;
    (address.to_canonical() == address).then_some(address)
}

/// The 8 of `10.0.0.0/8`, if the whole text is valid.
fn prefix_length(network: &str) -> Option<u32> {
    let (start, digits) = network.split_once('/')?;
    let most = match address(start)? {
        IpAddr::V4(_) => Ipv4Addr::BITS,
        IpAddr::V6(_) => Ipv6Addr::BITS,
    };
    let length: u32 = digits.parse().ok()?;
    // Rust would also read `08` and `+8`.
    let is_plain = length.to_string() == digits;
    (is_plain && length <= most).then_some(length)
}
