"""The lifelong rule's decisions: from what a scan found to a plan. The names are the model's."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.lifelong import layouts
from artchip.hw.lifelong.layouts import STANDING, STATE
from artchip.hw.pipeline import delayed, less, named
from artchip.hw.spec import CoreSpec
from artchip.model.lifelong.state import MATURE, NEWBORN

JUDGE_DELAY = 3

_FLAGS = (
    "right",
    "near",
    "retries",  # a new class needs another donor, and so another scan
    "moves_hand",
    "ages",  # the node under the hand loses worth
    "distrusts",  # Q loses trust
    "charges",  # Q loses credit
    "doubly",
    "commits",
    "ousts",  # the new node takes the place of Q
    "takes",  # or of the victim
    "splits",  # it starts from P
    "wide",  # and keeps more of its width
    "makes",
    "repels",
    "attracts",
)
PLAN = data.StructLayout(dict.fromkeys(_FLAGS, 1) | {"own_pace": 3, "rival_pace": 3})


def is_mature(state: Any) -> Value:
    return state.age[MATURE.bit_length() - 1 :].any()


def pace(state: Any, slower: Any = 0) -> Value:
    shift: Any = Mux(slower, 2, 1)
    for power in range(1, 6):
        shift = Mux(state.age[2 * power :][:2].any(), Mux(slower, power + 2, power + 1), shift)
    return shift


class Judge(wiring.Component):
    """It keeps nothing, and every input must stay as it is until the plan has been taken.

    Members
    -------
    finds, hand : In
    room, crowded, own_donor : In(1)
        A place is free; each class has one node; the donor is the sample's own class.
    own, rival : In(STATE)
        Of P and Q, up to JUDGE_DELAY cycles after `finds`.
    own_class, rival_class, donor_class : In(STANDING)
        The same.
    right : Out(1)
        One cycle after `finds`.
    plan : Out(PLAN)
        JUDGE_DELAY cycles after `finds`.
    """

    def __init__(self, spec: CoreSpec) -> None:
        super().__init__(
            {
                "finds": In(layouts.finds(spec)),
                "hand": In(spec.number_bits),
                **dict.fromkeys(("room", "crowded", "own_donor"), In(1)),
                **dict.fromkeys(("own", "rival"), In(STATE)),
                **dict.fromkeys(("own_class", "rival_class", "donor_class"), In(STANDING)),
                "right": Out(1),
                "plan": Out(PLAN),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p, q, victim = self.finds.own, self.finds.rival, self.finds.victim
        own, rival, donor, plan = self.own, self.rival, self.donor_class, self.plan

        def early(value: Any, name: str) -> Any:
            """What follows from the scan alone is worked out while the states are read."""
            return delayed(m, value, name=name)

        known, both = ~p.absent, early(~p.absent & ~q.absent, "both")
        ahead = less(*(Cat(x.number, x.cost, x.absent) for x in (p, q)))
        right = early(known & ahead, "right")
        thrice_q = early(q.cost + q.cost.shift_left(1), "thrice_q")
        five_p = early(p.cost + p.cost.shift_left(2), "five_p")
        near = early(both & ~less(p.cost.shift_left(1), q.cost) & ~less(thrice_q, p.cost), "near")
        close = early(both & ~less(five_p, q.cost.shift_left(2)), "close")
        victim_is_own = early(victim.number == p.number, "victim_is_own")
        victim_is_rival = early(victim.number == q.number, "victim_is_rival")
        worthless = early(victim.cost == 0, "worthless")
        in_play = early((self.hand == p.number) | (both & (self.hand == q.number)), "in_play")

        old, old_rival, credited = is_mature(own), is_mature(rival), rival.credit.any()
        young = MATURE.bit_length() - 1
        elder = ~old_rival & (old | less(rival.age[:young], own.age[:young]))
        challenged = named(m, both & ~right & elder & self.rival_class.several, "challenged")
        calm, poor = named(m, old & (right | credited), "calm"), self.own_class.under_half

        # All but the challenge, which is settled last, as it compares ages.
        seeks = known & ~calm
        commits = self.room & (~known | (seeks & (poor | close)))
        visits = named(m, ~self.room & seeks & (~right | poor), "visits")
        unguarded = named(m, visits & (self.own_donor | donor.over_half), "unguarded")
        newcomer = near & old_rival & ~old & self.own_class.under_share & donor.over_share
        founds = named(m, ~known & ~self.room, "founds")
        spared = ~donor.several & ~self.crowded
        takes = (unguarded & Mux(poor, ~self.own_donor, worthless | newcomer)) | (founds & ~spared)

        ample = named(m, rival.credit > NEWBORN.credit, "ample")
        ousts, pushes = Signal(), near & Mux(right & old, ample, credited)
        m.d.comb += [
            self.right.eq(right),
            ousts.eq(challenged & (rival.trust == 0)),
            plan.right.eq(right),
            plan.near.eq(near),
            plan.retries.eq(founds & spared),
            plan.moves_hand.eq((visits | founds) & ~ousts),
            plan.ages.eq(unguarded & ~in_play & ~ousts),
            plan.distrusts.eq(challenged),
            plan.charges.eq(pushes | (both & calm & ~right)),
            plan.doubly.eq(~right & ~old),
            plan.commits.eq(commits & ~ousts),
            plan.ousts.eq(ousts),
            plan.takes.eq(takes & ~ousts),
            plan.splits.eq(both & (right | near)),
            plan.wide.eq(right | old_rival),
            plan.makes.eq(ousts | commits | takes),
            plan.repels.eq(pushes & ~ousts & ~(takes & victim_is_rival)),
            plan.attracts.eq((right | near) & ~(plan.takes & victim_is_own)),
            plan.own_pace.eq(pace(own)),
            plan.rival_pace.eq(pace(rival, right | old_rival | ~ample)),
        ]
        return m
