//! What the leader tells the other ranks.

use std::collections::BTreeMap;

use solver_core::backend::{Field, FieldId, Request, Team};
use solver_core::error::BackendError;
use solver_core::flow::{Checkpoint, Quantity};
use solver_core::nodal::Nodal;

use super::Engine;
use crate::chain::Hand;
use crate::messages::{self, LEADER};

impl Team for Engine {
    fn relay(&mut self, request: Option<Request>) -> Result<Request, BackendError> {
        self.accord.call_roll(request.map_or([0.0; 2], encode)).map(decode)
    }

    fn send_start(&mut self, start: &Checkpoint) -> Result<(), BackendError> {
        self.accord.call_roll([start.time, start.steps as f64])?;
        send_names(start.numbers.keys());
        messages::broadcast(LEADER, start.numbers.values().copied().collect());
        send_names(start.fields.keys());
        for (rank, elements) in self.share().of_each(messages::ranks()).iter().enumerate() {
            let fields = [&start.state].into_iter().chain(start.fields.values());
            for field in fields.filter(|_| rank != LEADER) {
                let of_elements =
                    || elements.iter().map(|&element| field.element(element as usize));
                let points = of_elements().map(|values| values.len() / field.width());
                messages::send(rank, &points.chain([field.width()]).collect::<Vec<_>>());
                messages::send(rank, &of_elements().flatten().copied().collect::<Vec<_>>());
            }
        }
        Ok(())
    }

    fn receive_start(&mut self) -> Result<Checkpoint, BackendError> {
        let [time, steps] = self.accord.call_roll([0.0; 2])?;
        let numbers = receive_names().into_iter().zip(messages::broadcast(LEADER, Vec::new()));
        let (numbers, names, share) = (numbers.collect(), receive_names(), self.share());
        let receive_field = || {
            let (own, mut points) =
                (messages::receive::<usize>(LEADER), vec![0; share.owners.len()]);
            share.elements.iter().zip(&own).for_each(|(&e, &count)| points[e as usize] = count);
            let mut field = Nodal::zeros(own[own.len() - 1], points);
            field.values_mut().copy_from_slice(&messages::receive(LEADER));
            field
        };
        let state = receive_field();
        let fields = names.into_iter().map(|name| (name, receive_field())).collect();
        Ok(Checkpoint { time, steps: steps as u64, state, numbers, fields, lists: BTreeMap::new() })
    }

    fn receive_chain(&mut self, ends: [Field<1>; 2]) -> Result<(), BackendError> {
        self.accord.check().map(|()| self.take_up(Hand::receive(), ends))
    }

    fn read_nearby(&mut self, field: FieldId) -> Result<Nodal, BackendError> {
        let nearby = self.share().nearby().into_iter().enumerate();
        self.fetch(
            field,
            &nearby.map(|(element, near)| near.then_some(element)).collect::<Vec<_>>(),
        )
    }
}

fn send_names<'a>(names: impl Iterator<Item = &'a String>) {
    messages::broadcast_text(LEADER, &names.map(|name| format!("{name}\0")).collect::<String>());
}

fn receive_names() -> Vec<String> {
    messages::broadcast_text(LEADER, "").split_terminator('\0').map(String::from).collect()
}

fn encode(request: Request) -> [f64; 2] {
    match request {
        Request::Step(next_output) => [0.0, next_output],
        Request::Read(Quantity::State) => [1.0, 0.0],
        Request::Read(Quantity::Gradient) => [2.0, 0.0],
        Request::Read(Quantity::Residual) => [3.0, 0.0],
        Request::Read(Quantity::BoundaryFlux) => [4.0, 0.0],
        Request::Checkpoint => [5.0, 0.0],
        Request::Close => [6.0, 0.0],
    }
}

fn decode([code, number]: [f64; 2]) -> Request {
    match code as u8 {
        0 => Request::Step(number),
        1 => Request::Read(Quantity::State),
        2 => Request::Read(Quantity::Gradient),
        3 => Request::Read(Quantity::Residual),
        4 => Request::Read(Quantity::BoundaryFlux),
        5 => Request::Checkpoint,
        _ => Request::Close,
    }
}
