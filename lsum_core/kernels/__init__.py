"""int8 products and attention for x86 CPUs, in C."""
