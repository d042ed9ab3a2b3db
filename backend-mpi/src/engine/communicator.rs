//! The root's messages to the other ranks: the initial state or checkpoint, then each request.

use solver_core::backend::{Communicator, Request};
use solver_core::error::Result;
use solver_core::flow::{Checkpoint, Quantity};
use solver_core::nodal::Nodal;

use super::Engine;
use crate::messages::{self, ROOT};

/// All requests. One is sent as its index in this list, plus the next output time for a step.
fn requests(next_output: f64) -> impl Iterator<Item = Request> {
    let others =
        [Request::Step(next_output), Request::Checkpoint, Request::DriveForce, Request::Close];
    others.into_iter().chain(Quantity::ALL.map(Request::Read))
}

impl Communicator for Engine {
    fn broadcast_request(&mut self, request: Option<Request>) -> Result<Request> {
        let time = if let Some(Request::Step(time)) = request { time } else { 0.0 };
        let index = requests(time).position(|listed| Some(listed) == request).unwrap_or(0);
        let [index, time] = self.consensus.broadcast([index as f64, time])?;
        Ok(requests(time).nth(index as usize).expect("the root sent an index"))
    }

    fn broadcast_number(&mut self, number: f64) -> Result<f64> {
        Ok(self.consensus.broadcast([number, 0.0])?[0])
    }

    fn owned_elements(&self) -> &[u32] {
        &self.mesh.as_ref().expect("`set_domain` comes first").elements
    }

    fn scatter_initial_state(&mut self, start: Option<Checkpoint>) -> Result<Checkpoint> {
        let mut start = start.unwrap_or_else(|| Checkpoint::fresh(0.0, Nodal::zeros(1, [])));
        let [time, steps] = self.consensus.broadcast([start.time, start.steps as f64])?;
        let values = messages::broadcast(ROOT, start.scalars.values().copied().collect());
        let scalars = broadcast_names(start.scalars.keys()).into_iter().zip(values).collect();
        let state = self.scatter(Some(start.state));
        let fields = broadcast_names(start.fields.keys()).into_iter().map(|name| {
            let field = self.scatter(start.fields.remove(&name));
            (name, field)
        });
        Ok(Checkpoint {
            time,
            steps: steps as u64,
            state,
            scalars,
            fields: fields.collect(),
            ..start
        })
    }
}

impl Engine {
    /// The root keeps its `field`. Another rank gets its own elements, with the others left empty.
    fn scatter(&self, field: Option<Nodal>) -> Nodal {
        let mesh = self.mesh();
        if let Some(field) = field.filter(|_| messages::rank() == ROOT) {
            for (rank, elements) in mesh.elements_by_rank().iter().enumerate().skip(1) {
                let values = || elements.iter().map(|&element| field.element(element as usize));
                let points = values().map(|values| values.len() / field.width());
                messages::send(rank, &points.chain([field.width()]).collect::<Vec<_>>());
                messages::send(rank, &values().flatten().copied().collect::<Vec<_>>());
            }
            return field;
        }
        let mut sizes = messages::receive::<usize>(ROOT);
        let mut points = vec![0; mesh.owners.len()];
        let width = sizes.pop().expect("the width comes last");
        mesh.elements.iter().zip(&sizes).for_each(|(&e, &count)| points[e as usize] = count);
        let mut field = Nodal::zeros(width, points);
        field.values_mut().copy_from_slice(&messages::receive(ROOT));
        field
    }
}

fn broadcast_names<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let joined: String = names.map(|name| format!("{name}\0")).collect();
    messages::broadcast_text(ROOT, &joined).split_terminator('\0').map(String::from).collect()
}
