"""The core that learns by the lifelong rule. `artchip.model.lifelong.plain` states the rule."""
