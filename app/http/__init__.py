"""The middleware, and errors as problem documents."""
