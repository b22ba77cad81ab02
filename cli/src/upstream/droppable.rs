//! Connections that close when nobody wants their response. From 2026-07-28 on, that is how MCP cancels a request.

use std::cell::RefCell;
use std::io;
use std::sync::Weak;
use std::time::Duration;

use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};
use ureq::{Error, Timeout};

const POLL: Duration = Duration::from_millis(200);

thread_local! {
    /// Lives for as long as the response to this thread's request is wanted.
    pub(super) static WANTED: RefCell<Weak<()>> = const { RefCell::new(Weak::new()) };
}

/// Around nothing it is the connector, and around a connection it is what that connector gives.
#[derive(Debug)]
pub(super) struct Droppable<T>(pub(super) T);

impl<In: Transport> Connector<In> for Droppable<()> {
    type Out = Droppable<In>;

    fn connect(&self, _: &ConnectionDetails<'_>, chained: Option<In>) -> Result<Option<Self::Out>, Error> {
        Ok(chained.map(Droppable))
    }
}

impl<T: Transport> Transport for Droppable<T> {
    fn await_input(&mut self, mut timeout: NextTimeout) -> Result<bool, Error> {
        timeout.per_read = Some(POLL.into());
        while WANTED.with_borrow(|wanted| wanted.strong_count() > 0) {
            match self.0.await_input(timeout) {
                Err(Error::Timeout(Timeout::PerRead)) => {}
                done => return done,
            }
        }
        Err(io::Error::from(io::ErrorKind::ConnectionAborted).into())
    }

    fn buffers(&mut self) -> &mut dyn Buffers {
        self.0.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.0.transmit_output(amount, timeout)
    }

    fn is_open(&mut self) -> bool {
        self.0.is_open()
    }

    fn is_tls(&self) -> bool {
        self.0.is_tls()
    }
}
