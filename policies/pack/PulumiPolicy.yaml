description: What no stack of a fleet may declare
runtime: python
version: 1.0.0
