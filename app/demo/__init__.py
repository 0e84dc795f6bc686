"""What `easerve demo` adds: a storefront, and generated traffic."""
