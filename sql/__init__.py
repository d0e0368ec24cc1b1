"""The SQL that ships with tracegrade: table descriptions, macros, transforms, views and named queries."""
