CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = 's3://lake');
CREATE TABLE users (id BIGINT, email STRING) WITH ('connector' = 'datagen');

CREATE MATERIALIZED TABLE lake.shop.contacts FRESHNESS = INTERVAL '10' SECOND
AS SELECT email AS address FROM users;
ALTER MATERIALIZED TABLE lake.shop.contacts SUSPEND;

CREATE MATERIALIZED TABLE lake.shop.daily FRESHNESS = INTERVAL '1' DAY
AS SELECT COUNT(address) AS n FROM lake.shop.contacts;

SELECT n FROM lake.shop.daily;
DROP MATERIALIZED TABLE lake.shop.daily;
ALTER MATERIALIZED TABLE lake.shop.contacts AS SELECT email AS address, id FROM users;
