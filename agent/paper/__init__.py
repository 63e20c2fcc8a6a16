"""The paper account. Nothing here can send an order."""
