"""Bringing documents, chats and other tools' memories in, and taking everything out."""
