"""The learning core. It uses neither Redis, Ray nor HTTP."""
