"""Agents that connect outward: their sockets in web processes, and the relay that workers call them through.

    agent ⇄ WebSocket ⇄ web process (`agent_socket`) ⇄ `bus` ⇄ worker (`link`)

The database says which web process holds an agent's socket (`connections`). The bus may lose any message.
"""
