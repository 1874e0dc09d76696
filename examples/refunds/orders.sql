CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer TEXT NOT NULL,
    item TEXT NOT NULL,
    status TEXT NOT NULL,
    paid INTEGER NOT NULL,
    refunded INTEGER NOT NULL DEFAULT 0 CHECK (refunded <= paid)
);
INSERT INTO orders (id, customer, item, status, paid) VALUES
    (1001, 'ann@example.com', 'kettle', 'delivered', 3900),
    (1002, 'ann@example.com', 'teapot', 'shipped', 2450),
    (1003, 'ann@example.com', 'four mugs', 'being packed', 1800),
    (2001, 'bob@example.com', 'coffee grinder', 'shipped', 7400);
