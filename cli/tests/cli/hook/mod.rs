//! `cedargate hook`, given each host's events. tests/hosts runs the real hosts.
#![cfg(unix)]

pub(crate) mod agent;
mod failures;
mod hosts;
mod install;
mod protocols;
mod sessions;
mod starter;
mod tools;
