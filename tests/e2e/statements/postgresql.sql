-- Valid in PostgreSQL. One statement a line.
select
select from t
select 1 + 2 * 3 ^ -4 % 5, - -1, @ -2, |/ 4, a || b = c, not a is null, a is distinct from b and c or not d
select a between 1 and 2, a not between symmetric b and c, a not in (1, 2), a in (select 1), a like any (array['x']), a not similar to 'b' escape '!'
select a isnull, b notnull, c is not true, d is unknown, e is nfc normalized, f is not document, (a, b) overlaps (c, d), a operator(pg_catalog.~) b
select 'a'::text collate "C", cast(a as double precision), a::numeric(10, 2)[], a::timestamp(3) with time zone, a::s.t array[3], a::character varying(5), a::interval day to second(2)
select date '2026-01-01', timestamp with time zone 'now', interval '1' year, interval(2) '1 s', varchar(3) 'abc', double precision '1', pg_catalog.int4 '1', b'01', x'ff', e'\'', $q$it's$q$, u&'!0061' uescape '!'
select j -> 'a' ->> 0, j #> '{a}', j @> '{}', j ? 'k', j ?| array['a'], a[1][2:3], a[:], (a).b, (f(x)).*, t.*, $1.a, $2[1], array[[1], [2]], array(select 1), row(), row(1, 2)
select count(*) filter (where a) over w, string_agg(distinct a, ',' order by b), percentile_cont(0.5) within group (order by a), f(a => 1, b := 2), g(variadic a) from t window w as (partition by a order by b)
select sum(a) over (w groups between 1 preceding and unbounded following exclude current row), sum(a) over (rows unbounded preceding) from t
select extract(epoch from a), overlay(a placing b from 1 for 2), position(a in b), substring(a from 1 for 2), substring(a, 1), trim(leading 'x' from a), trim(a), nullif(a, b), greatest(1, 2), current_timestamp(3), current_user, collation for (a)
select xmlelement(name a, xmlattributes(b as c), d), xmlparse(document a), xmlserialize(content a as text), xmlforest(a, b as c)
select case when a then 1 when b then 2 else 3 end, case a when 1 then 2 end, exists (select), a at time zone 'UTC', a = all (select 1)
select a as from, b value, c "D e", t.select, u&"d\0061t" from s.t as "T" (a, b)
select distinct on (a) a from t group by distinct rollup (a, b), cube (c), grouping sets ((a), ()) having true order by a desc nulls first, b using > limit all offset 2
select a from t order by a offset 1 row fetch first 2 rows with ties for no key update of t skip locked for share nowait
select * from a join b on true left outer join c using (k) as u natural full join d cross join (e join f on true) x
select * from a join b join c on b.k = c.k on a.k = b.k
select * from only t tablesample system (10) repeatable (1), lateral (select 1) s, lateral f(t.a) with ordinality as g(a, n), h() as (a int, b text), rows from (f(), g() as (a int)) r
select * from xmltable('/a' passing d columns n for ordinality, b text path 'b' not null) x
select a into temp table n from t
(select 1 order by 1 limit 1) union all select 2 union all values (3) except table t intersect select 4 order by 1
select ((select 1) + 1), ((select 1) union select 2), (((select 1))), a in ((select 1), 2), a in ((select 1) limit 1)
with recursive r(n) as not materialized (select 1 union select n + 1 from r) search depth first by n set o cycle n set c using p select * from r
with gone as (delete from t returning *) insert into u select * from gone
insert into t as x (a, b.c, d[1]) overriding system value values (1, default, 3), (4, 5, 6) on conflict (a, lower(b)) where c do update set a = excluded.a, (b, c) = (select 1, 2) where x.a > 0 returning a, b as c
insert into t default values on conflict on constraint k do nothing
insert into t (select 1)
update only t x set a = default, b[1] = 2 from u where current of c returning *
delete from t as x using u, v where x.k = u.k returning x.*
merge into t using s on t.k = s.k when matched and s.gone then delete when matched then update set a = 1 when not matched then insert (k) values (s.k)
set search_path to a, "$user", 'b'
set local work_mem = -1
set my.option = on
set time zone interval '2' hour
set session characteristics as transaction isolation level repeatable read, read only
set session authorization default
set role none
set names 'utf8'
set constraints all deferred
begin isolation level serializable read write, deferrable
start transaction
commit and no chain
end work
rollback to savepoint s
savepoint s
release s
commit prepared 'x'
explain (analyze, format json, costs off) select 1
explain analyze verbose update t set a = 1
call p(1, b => 2)
do language plpgsql $$ begin null; end $$
create unlogged table if not exists s.t (a bigint generated always as identity (start with 5) primary key, b text collate "C" not null default 'x' || 'y' check (b <> ''), c int references u (k) on delete set null deferrable, d int generated always as (a + 1) stored, like v including all, constraint k unique nulls not distinct (b) include (c), exclude using gist (c with =) where (c > 0)) partition by range (a) with (fillfactor = 70)
create table p partition of t for values from (minvalue) to (10)
create temp table t (a, b) on commit drop as select 1, 2 with no data
create or replace view v (a) with (security_barrier) as select 1 with local check option
