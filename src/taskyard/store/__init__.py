"""All SQL, migrations and transactions.

Queries are written once for every database: `?` placeholders, integer times, JSON as text, explicit ordering.
"""
