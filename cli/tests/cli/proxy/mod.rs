//! `proxy`, with the test as both its client and its server. The Python and Node tests run it between real ones.

mod asks;
mod ends;
mod messages;
mod pins;
mod remote;
mod results;
mod watch;
