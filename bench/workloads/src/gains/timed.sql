-- A timed run for SQLite: a log of requests.
create table host (name text primary key, rack integer) without rowid;
create table request (at integer, host text, path text, status integer, bytes integer);
create index by_time on request (at);
with recursive n(i) as (select 0 union all select i + 1 from n where i < 2999) insert into host select 'h' || i, i % 41 from n;
with recursive n(i) as (select 1 union all select i + 1 from n where i < 110000)
  insert into request select i * 48271 % 1000003, 'h' || (i * 13 % 3000), printf('/%d/page%d', i % 19, i % 2003),
    case when i % 17 = 0 then 404 else 200 end, i * i % 65521 from n;
create index by_path on request (path, status);
select rack, sum(bytes), min(at) from request join host on host = name where status = 200 group by rack order by 2 desc limit 3;
select substr(path, 1, 3), count(*) from request where path like '%7' group by 1 order by 2 desc, 1 limit 3;
update request set status = 500, bytes = bytes / 2 where at between 200000 and 400000;
delete from request where bytes < 5000;
select count(*) from (select host from request where status = 404 except select name from host where rack > 20);
select max(total) from (select sum(bytes) over (order by at rows 10 preceding) total from request where at < 300000);
