-- A training run for SQLite: a shop.
create table customer (id integer primary key, name text not null, city text, joined text);
create table purchase (id integer primary key, customer integer references customer, item text, price real);
create index by_customer on purchase (customer);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
  insert into customer select i, printf('name %x', i * 7919 % 20011), 'city ' || (i % 97), date('2020-01-01', (i % 900) || ' days') from n;
with recursive n(i) as (select 1 union all select i + 1 from n where i < 150000)
  insert into purchase select i, i * 31 % 20000 + 1, 'item ' || (i * i % 503), i % 1000 / 10.0 from n;
create index by_name on customer (name);
select city, count(*), round(sum(price)) from customer join purchase on customer.id = customer group by city order by 3 desc, 1 limit 3;
select count(distinct item), max(length(item)) from purchase where item like '%1%';
update purchase set price = price * 2 where customer in (select id from customer where city glob '*3');
delete from purchase where id % 7 = 0;
select item, round(avg(price), 2) from purchase group by item having count(*) > 100 order by 2, 1 limit 3;
select sum(r) from (select rank() over (partition by city order by joined) r from customer);
select count(*) from customer c where exists (select 1 from purchase where customer = c.id and price > 150);
