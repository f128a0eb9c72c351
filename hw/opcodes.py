"""Opcodes and statuses: the one definition behind gateware, driver, header and docs."""

from enum import IntEnum


class Op(IntEnum):
    CLASSIFY = 0
    LEARN = 1
    READ = 2
    WRITE = 3
    CLEAR = 4
    LOAD = 5
    SEAL = 6
    COUNT = 7
    SET_VIGILANCE = 8
    GET_VIGILANCE = 9
    SET_LEVEL = 10
    GET_LEVEL = 11
    SET_RADIUS = 12
    GET_RADIUS = 13
    FORGET = 14
    SET_STATE = 15
    GET_STATE = 16
    # The serial link has opcodes of its own in this gap.
    SAVE = 20
    REVERT = 21


class Status(IntEnum):
    OK = 0
    UPDATED = 1
    COMMITTED = 2
    FULL = 3
    EMPTY = 4
    BAD_OP = 5
    BAD_RANGE = 6
    LOADING = 7
    REPLACED = 8
    FAILED = 9


# The commands whose `data` is a sample or a node.
IN_PARTS = (Op.CLASSIFY, Op.LEARN, Op.WRITE)
# The commands whose `data` is a threshold.
SETTERS = (Op.SET_VIGILANCE, Op.SET_LEVEL, Op.SET_RADIUS)

MEANINGS = {
    Op: {
        "CLASSIFY": "Find the winner for the sample in `data`. Gives `label`, `node`, `overlap`, "
        "`distance` and `familiar`.",
        "LEARN": "Learn the sample in `data` as class `label`. Gives `node`.",
        "READ": "Give the weights (`data`) and `label` of node `node`; with stacks, of that slot "
        "in stack `label`.",
        "WRITE": "Replace node `node`, or add it if `node` is the count, with the weights in "
        "`data` and class `label`.",
        "CLEAR": "Forget every node.",
        "LOAD": "Forget every node, and act as empty until SEAL or CLEAR.",
        "SEAL": "End a load, so that the nodes written since LOAD appear together.",
        "COUNT": "Give the number of nodes in `node`; with stacks, of those in stack `label`.",
        "SET_VIGILANCE": "Set the least overlap that passes vigilance to `data`.",
        "GET_VIGILANCE": "Give that threshold in `overlap`.",
        "SET_LEVEL": "Set the least overlap that is familiar to `data`.",
        "GET_LEVEL": "Give that threshold in `overlap`.",
        "SET_RADIUS": "Set the greatest distance that is familiar to `data`.",
        "GET_RADIUS": "Give that threshold in `distance`.",
        "FORGET": "Free the nodes of class `label`. The others keep their order, and close up.",
        "SET_STATE": "Set a lifelong learner's own `state`. READ and WRITE carry each node's.",
        "GET_STATE": "Give that `state`.",
        "SAVE": "Write the nodes and thresholds to flash. Only a core with a flash store has it.",
        "REVERT": "Return to the built-in model, now and after power-up. As SAVE.",
    },
    Status: {
        "OK": "Done.",
        "UPDATED": "An existing node learned the sample.",
        "COMMITTED": "A new node was made for the sample.",
        "FULL": "A new node was needed and there is no room. Nothing changed.",
        "EMPTY": "There are no nodes to classify with or to read.",
        "BAD_OP": "This core has no such opcode. Nothing changed.",
        "BAD_RANGE": "A class, node, threshold, norm or number of transfers is out of range. "
        "Nothing changed.",
        "LOADING": "A load was begun and not sealed, so nothing can be learned.",
        "REPLACED": "A lifelong core gave up a node to make one for the sample.",
        "FAILED": "The flash did not take a save, or holds no built-in model. Nothing changed.",
    },
}
