"""The things that happen to a simulated cluster, each at a seeded random time."""

from functools import partial

from rackwright.core import labels

from .machines import USUAL
from fake_cluster import NODES

TROUBLED_SECONDS, _LONGEST_EVENT, _CALM_SECONDS = 700, 900, 700
_SKEWS = (-86400, -3600, -180, 180, 3600, 86400)


def _any(world):
    return world.random.choice(list(world.machines.values()))


def _set(target, **values):
    return lambda: vars(target).update(values)


def gpu_fault(world, machine=None, seconds=None):
    machine = machine or _any(world)
    machine.own_fault = "xid: Xid 79"
    world.later(seconds or world.random.choice((4, 30, 200, 500)), _set(machine, own_fault=""))


def broken_spares(world):
    for machine in (machine for machine in world.machines.values() if machine.is_spare):
        gpu_fault(world, machine, 500)
    world.later(20, partial(gpu_fault, world, seconds=200))


def slow_node(world):
    """It may stay slow after the fault that came with it has gone."""
    machine = _any(world)
    if labels.FENCED in world.notes(machine.name):
        return
    machine.speed = world.random.choice((200, 305, 320))
    if world.random.random() < 0.7:
        machine.own_fault = "throttling: hw_slowdown"
        world.later(world.random.randint(20, 100), _set(machine, own_fault=""))
        world.later(world.random.randint(100, 400), partial(_say_repaired, world, machine.name))


def _say_repaired(world, name):
    notes = {labels.REPAIRED: str(world.now), labels.FAILED_SCREENING: None}
    world.annotate(name, notes | {labels.FENCED_AT: None})


def slow_uplink(world):
    world.slow_uplinks.add(_any(world).leaf)
    job(world)


def power_cut(world):
    machine = _any(world)
    machine.power_off(world)
    world.later(world.random.choice((20, 80, 300)), partial(machine.power_on, world))


def cut_off(world):
    """A node under a job loses the API server, and keeps the storage."""
    job(world, 880)
    chance, busy = world.random, sorted(world.busy())
    machine = world.machines[chance.choice(busy)] if busy else _any(world)
    machine.is_cut_off = True
    world.later(chance.choice((60, 110, 126, 400, 880)), _set(machine, is_cut_off=False))
    if chance.random() < 0.6:
        chance.choice((_dead_bmc, _deaf_bmc, _swapped_bmcs))(world, machine.name)
    if chance.random() < 0.5:
        disturbance = chance.choice((controller_crash, api_errors, watch_lag, api_outage))
        world.later(chance.randint(104, 136), partial(disturbance, world))


def _dead_bmc(world, name):
    world.bmcs.dead.add(name)
    world.later(world.random.choice((150, 800)), partial(world.bmcs.dead.discard, name))


def _deaf_bmc(world, name):
    """It accepts the request, and does nothing."""
    world.bmcs.deaf.add(name)
    world.later(world.random.choice((150, 800)), partial(world.bmcs.deaf.discard, name))


def _swapped_bmcs(world, name):
    """The machine that answers in its place may be off, which says nothing of this one."""
    other, wiring = _any(world), world.bmcs.wiring
    wiring[name], wiring[other.name] = wiring[other.name], wiring[name]
    if world.random.random() < 0.5:
        other.power_off(world)
        world.later(300, partial(other.power_on, world))


def outage(world):
    """Many nodes lose their power or a rail at once, and come back one by one."""
    chance, machines = world.random, list(world.machines.values())
    if world.judge.outage:
        return
    members = chance.sample(machines, chance.randint(3, len(machines)))
    of_power, back = chance.random() < 0.6, chance.randint(70, 200)
    world.judge.outage = members
    for machine in members:
        back += chance.randint(2, 36)
        if of_power:
            machine.power_off(world)
            world.later(back, partial(machine.power_on, world))
        else:
            machine.rail_is_down = True
            world.later(back, _set(machine, rail_is_down=False))
    world.later(back, _set(world.judge, outage=[]))


def job(world, seconds=None):
    if len(free := world.jobs.free_nodes()) >= 2:
        name, chance = f"job-{world.random.getrandbits(32)}", world.random
        world.jobs.start(name, chance.sample(free, chance.randint(2, len(free))))
        end = partial(world.jobs.end, name, chance.choice(("Failed", "Failed", "Completed")))
        world.later(seconds or chance.choice((20, 100, 600)), end)


def clock_step(world):
    machine = _any(world)
    machine.skew = world.random.choice(_SKEWS)
    if world.random.random() < 0.7:
        world.later(world.random.randint(2, 60), partial(gpu_fault, world, machine))


def controller_clock_step(world):
    world.controller_skew = world.random.choice(_SKEWS)


def agent_restart(world):
    machine = _any(world)
    machine.agent_is_dead = True
    pause = world.random.choice((2, 20, 400))
    world.later(pause, partial(machine.restart_agent, world.now + pause + 6))


def unreadable_answer(world):
    machine = _any(world)
    gpu_fault(world, machine)
    machine.is_unreadable = True
    world.later(world.random.randint(100, 700), _set(machine, is_unreadable=False))


def controller_crash(world):
    world.crash_in = world.random.randint(1, 12)


def crash_at_the_next_decision(world):
    """Most requests renew the Lease, so this one aims at the writes that follow a fault."""
    gpu_fault(world)
    world.later(world.random.randint(6, 10), partial(controller_crash, world))


def api_outage(world):
    world.down = True
    world.later(world.random.choice((6, 40, 200)), _set(world, down=False))


def api_errors(world):
    world.error_rate = 0.3
    world.later(world.random.randint(10, 90), _set(world, error_rate=0))


def watch_lag(world):
    world.lag_until = max(world.lag_until, world.now + world.random.randint(4, 14))


def operators_cordon(world):
    name = _any(world).name
    for value in (None, True):
        world.change(f"{NODES}/{name}", {"spec": {"unschedulable": value}})
    world.judge.cordoned.add(name)


def bring_up(world):
    machine = _any(world)
    world.annotate(machine.name, {labels.CORDONED_FOR: "A new driver"})
    gpu_fault(world, machine)
    world.later(520, partial(world.annotate, machine.name, {labels.CORDONED_FOR: None}))


_WEIGHTS = {
    gpu_fault: 3,
    broken_spares: 2,
    slow_node: 2,
    slow_uplink: 1,
    power_cut: 2,
    cut_off: 3,
    outage: 2,
    job: 3,
    clock_step: 2,
    controller_clock_step: 1,
    agent_restart: 2,
    unreadable_answer: 1,
    controller_crash: 2,
    crash_at_the_next_decision: 2,
    api_outage: 1,
    api_errors: 1,
    watch_lag: 3,
    operators_cordon: 1,
    bring_up: 1,
}


def _mend_everything(world):
    """The clocks and the uplinks stay as wrong as they are."""
    for machine in world.machines.values():
        machine.speed = USUAL
        machine.restart_agent(world.now)
        # By then a screening that measured it before has been acted on.
        world.later(60, partial(_say_repaired, world, machine.name))


def scenario(world):
    """Fill the world's agenda, and return how many seconds it takes."""
    chance = world.random
    for machine in world.machines.values():
        machine.skew = chance.choice(_SKEWS) if chance.random() < 0.15 else 0
    for event in chance.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=chance.randint(6, 20)):
        world.later(chance.randint(10, TROUBLED_SECONDS), partial(event, world))
    world.later(TROUBLED_SECONDS + _LONGEST_EVENT, partial(_mend_everything, world))
    return TROUBLED_SECONDS + _LONGEST_EVENT + _CALM_SECONDS
