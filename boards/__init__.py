"""Boards, synthesis and resource estimates."""
