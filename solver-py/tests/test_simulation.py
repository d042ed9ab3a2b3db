import numpy as np
import pytest
from conftest import box

import solver


@pytest.fixture
def plug():
    """Uniform flow between slip walls, in which the pressure at the inlet is 2 du/dt."""
    return {
        "fluid": {"viscosity": 0.01},
        "space": {"order": 2},
        "time": {"end": 10, "step": 0.05},
        "initial": {"u": 1},
        "boundary": {
            "inlet": {"type": "inflow", "u": 1},
            "outlet": {"type": "outflow"},
            "wall": {"type": "slip"},
        },
        "probes": {"inlet": {"points": [[0, 0.3]]}},
    }


def test_smooth_values_give_the_acceleration_of_their_curve(channel, plug, hardware):
    with solver.Simulation(plug, channel, **hardware) as flow:
        for step in range(1, 41):
            time = 0.05 * step
            flow.set_boundary("inlet", u=1 + 0.3 * np.sin(time))
            flow.step()
            probe = flow.probes("inlet")
            assert flow.time == pytest.approx(time)
            assert probe["u"] == pytest.approx([1 + 0.3 * np.sin(time)], abs=1e-4)
            # The slope of the straight lines would be off by 0.01.
            assert step < 12 or probe["p"] == pytest.approx([0.6 * np.cos(time)], abs=2e-3)


@pytest.mark.parametrize("scheme", ["bdf", "sdirk33"])
@pytest.mark.parametrize("size", [0.3, 1e-3])
def test_an_abrupt_change_leaves_no_ringing(channel, plug, scheme, size):
    with solver.Simulation(plug, channel, set={"time.scheme": scheme}) as flow:
        flow.advance(1)
        flow.set_boundary("inlet", u=1 + size)
        for slope in [size / 0.05, 0, 0, 0, 0]:
            flow.step()
            assert flow.probes("inlet")["p"] == pytest.approx([2 * slope], abs=0.04 * size)


@pytest.mark.parametrize("time", [{"end": 3, "step": 0.05}, {"end": 3}])
def test_a_ramp_spans_its_duration(channel, plug, time):
    with solver.Simulation({**plug, "time": time}, channel) as flow:
        for number, (value, slope) in enumerate([(1.2, 0.4), (0.9, -0.6), (0.9, 0), (5, 8.2)], 1):
            flow.set_boundary("inlet", u=value)
            flow.advance(0.5, ramp=True)
            assert flow.time == pytest.approx(0.5 * number)
            assert flow.probes("inlet")["p"] == pytest.approx([2 * slope], abs=2e-3)
        flow.advance(np.inf)
        assert flow.finished and flow.time == 3
        with pytest.raises(solver.InputError, match="has ended"):
            flow.step()


@pytest.mark.parametrize("time", [{"end": 9, "step": 0.05}, {"end": 9}])
@pytest.mark.parametrize("steps_before", [0, 7])
def test_a_restored_state_repeats_bit_for_bit(channel, poiseuille, time, steps_before):
    case = {**poiseuille, "time": time, "initial": {"u": "4*y*(1 - y)"}}

    def steer(flow, steps, size):
        drags = []
        for _ in range(steps):
            flow.set_boundary("wall", u=f"{size * np.sin(flow.time)} * y * x * (1 + 0.01*t)")
            flow.step()
            drags.append((flow.time, flow.forces("wall")["cd"]))
        return drags

    flow, other = (solver.Simulation(case, channel, backend="cpu") for _ in range(2))
    steer(flow, steps_before, 0.1)
    flow.set_boundary("outlet", p=0.5)
    state, expected = flow.save(), steer(flow, 8, 0.1)
    flow.set_boundary("inlet", u="8*y*(1 - y)")
    flow.advance(0.5)
    for simulation in (flow, other):
        simulation.restore(state)
        assert simulation.time == state.time and steer(simulation, 8, 0.1) == expected
    with pytest.raises(solver.InputError, match="another case"):
        solver.Simulation(case, channel, set={"space.order": 3}).restore(state)


def test_a_steady_case_is_solved_again_with_new_rates_pressures_and_scalars(channel, poiseuille):
    del poiseuille["forces"]
    poiseuille["fluid"]["density"] = 1000
    poiseuille["scalar"] = {"T": {"diffusivity": 0.1}}
    poiseuille["boundary"]["inlet"] = {"type": "inflow", "flow-rate": 1, "T": 300}
    with solver.Simulation(poiseuille, channel) as flow:
        flow.step()
        flow.set_boundary("inlet", flow_rate=2, T=310)
        flow.set_boundary("outlet", p=100)
        assert not flow.finished
        flow.step()
        values = flow.boundary_values()
        assert flow.finished and values["pressure_drop"] == pytest.approx(12 * 125 * 2 * 2)
        assert values["boundaries"]["outlet"]["pressure"] == pytest.approx(100)
        assert flow.fields.sample([1, 0.5])["T"] == pytest.approx(310)


def test_forces_follow_the_velocity_of_a_wall(channel, poiseuille):
    with solver.Simulation(poiseuille, channel) as flow:
        flow.step()
        flow.forces("wall")
        flow.set_boundary("wall", u="0.1*x*y")
        flow.step()
        expected = solver.run(poiseuille, channel, set={"boundary.wall.u": "0.1*x*y"}).summary
        for key, value in flow.forces("wall").items():
            assert value == pytest.approx(expected["forces"]["wall"][key], abs=1e-7)


def test_mistakes_are_named_and_leave_the_flow_as_it_was(channel, plug):
    with solver.Simulation(plug, channel) as flow:
        flow.step()
        for call, words in [
            (lambda: flow.set_boundary("lid", u=1), "inlet, outlet, wall"),
            (lambda: flow.set_boundary("inlet", u=2, p=1), "u, v"),
            (lambda: flow.set_boundary("wall", u=1), "prescribes"),
            (lambda: flow.set_boundary("inlet", u="2*speed"), "speed"),
            (lambda: flow.set_boundary("inlet", u=np.nan), "finite"),
            (lambda: flow.set_boundary("inlet", u="sqrt(-y)") or flow.step(), "NaN at"),
            (lambda: flow.advance(0.07), "whole number of steps"),
            (lambda: flow.advance(-1), "above 0"),
            (lambda: flow.forces("wing"), "wing"),
            (lambda: flow.probes("wake"), "inlet"),
        ]:
            with pytest.raises(solver.InputError, match=words):
                call()
        flow.step()
        assert flow.time == 0.1
        assert flow.sample([[1, 0.5], [3, 0]])["u"] == pytest.approx([1, np.nan], nan_ok=True)
    with pytest.raises(solver.InputError, match="closed"):
        flow.step()


def test_a_closed_domain_cannot_be_filled(plug):
    points, cells = box()
    mesh = solver.Mesh(points, None, cells, boundaries={"wall": lambda x, y: True})
    case = {**plug, "initial": {}, "boundary": {"wall": {"type": "wall"}}}
    with solver.Simulation(case, mesh) as flow:
        flow.set_boundary("wall", u="x")
        with pytest.raises(solver.InputError, match="closed"):
            flow.step()


@pytest.fixture
def couette():
    """The wall at y = 1 slides over a periodic layer, which has long been at its steady state."""
    points, cells = box(2, 8)
    sides = {"periodic_0_l": lambda x, y: x == 0, "periodic_0_r": lambda x, y: x == 2}
    sides |= {"top": lambda x, y: y == 1, "bottom": lambda x, y: y == 0}
    walls = {"top": {"type": "wall", "u": 1, "T": 1}, "bottom": {"type": "wall", "T": 0}}
    case = {"fluid": {"viscosity": 0.1}, "space": {"order": 5}, "time": {"end": 1000}}
    case |= {"boundary": walls, "scalar": {"T": {"diffusivity": 1}}, "scales": {"length": 1}}
    with solver.Simulation(case, solver.Mesh(points, None, cells, boundaries=sides)) as flow:
        flow.advance(200)
        yield flow


@pytest.mark.parametrize("parts", [1, 100])
def test_automatic_steps_take_a_jump_at_once_and_land_on_any_duration(couette, parts):
    couette.advance(1e-4)
    assert couette.time == pytest.approx(200.0001, abs=1e-11)
    couette.set_boundary("top", u=2)
    for _ in range(parts):
        couette.advance(1 / parts)
    odd = np.arange(1, 20, 2)
    left = 2 / np.pi * np.sin(odd * np.pi / 2) / odd * np.exp(-0.1 * (odd * np.pi) ** 2)
    assert couette.time == pytest.approx(201.0001, abs=1e-9)
    assert couette.sample([1, 0.5])["u"] == pytest.approx(1 - left.sum(), abs=2e-4)


def test_a_nusselt_number_has_the_present_difference(couette):
    for value in (1, 2, -1):
        couette.set_boundary("top", T=value)
        couette.advance(3)
        top = couette.boundary_values()["boundaries"]["top"]
        assert (top["T_flux"], top["T_nusselt"]) == pytest.approx((2 * value, 1), rel=1e-4)


def test_a_pump_that_starts_from_rest_has_a_pressure_drop(channel, poiseuille):
    del poiseuille["forces"]
    poiseuille["time"] = {"end": 20}
    poiseuille["boundary"]["inlet"] = {"type": "inflow", "flow-rate": 0}
    with solver.Simulation(poiseuille, channel) as flow:
        flow.boundary_values()
        flow.set_boundary("inlet", flow_rate=1)
        flow.advance(10)
        assert flow.boundary_values()["pressure_drop"] == pytest.approx(3, rel=1e-4)
        flow.set_boundary("inlet", flow_rate=3)
        flow.advance(20, ramp=True)
        assert flow.sample([0, 0.5])["u"] == pytest.approx(1.5 * 2, rel=1e-3)


def test_a_steady_solve_does_not_depend_on_the_values_before(channel, poiseuille):
    # The scales matter in a flow that the mesh does not resolve.
    poiseuille["space"]["order"], inflow = 2, "{} * sin(pi*y)^4"
    with solver.Simulation(poiseuille, channel) as flow:
        for speed in (1e-6, 20, 10, 0.5):
            flow.set_boundary("inlet", u=inflow.format(speed))
            flow.step()
            flow.restore(flow.save())
            fresh = solver.run(poiseuille, channel, set={"boundary.inlet.u": inflow.format(speed)})
            assert flow.forces("wall")["cd"] == pytest.approx(fresh.summary["forces"]["wall"]["cd"])


def test_fixed_steps_are_counted_right_at_a_late_time(channel, plug):
    start = 1.7e9
    with solver.Simulation(plug, channel, set={"time.start": start, "time.end": start + 9}) as flow:
        for number in range(1, 8):
            flow.set_boundary("inlet", u=1 + 0.1 * (number % 2))
            flow.advance(0.2, ramp=True)
            assert flow.time - start == pytest.approx(0.2 * number, abs=1e-5)
            assert flow.probes("inlet")["p"] == pytest.approx([(-1) ** (number + 1)], abs=0.01)


def test_a_pulse_into_a_scalar_of_zero_is_that_of_a_run(channel, plug):
    plug |= {"scalar": {"T": {"diffusivity": 1}}, "time": {"end": 4, "step": 0.02}}
    plug["space"]["order"] = 5
    plug["boundary"]["inlet"]["T"], pulse = 0, "exp(-((t - 3.5)/0.12)^2)"
    expected = solver.run(plug, channel, set={"boundary.inlet.T": pulse}).fields.sample([0.5, 0.5])
    with solver.Simulation(plug, channel) as flow:
        flow.set_boundary("inlet", T=pulse)
        flow.advance(4)
        assert flow.sample([0.5, 0.5])["T"] == pytest.approx(expected["T"], rel=1e-3)


def test_a_new_stream_on_a_far_field_gets_a_warning(channel, plug):
    with solver.Simulation(plug, channel, set={"boundary.inlet.type": "far-field"}) as flow:
        flow.set_boundary("inlet", u=1.01)
        with pytest.warns(solver.SolverWarning, match="gradually"):
            flow.step()
