-- Valid in MariaDB and, but for a few, in MySQL. One statement a line.
select 1
select distinct sql_calc_found_rows high_priority *, t.*, d.t.*, `a``b`, a 'x', b as "y", c d from t
select 1 + 2 * -3 div 4 mod 5 ^ 6, 1 | 2 & 3 << 4, ~1, !a, not a = b, a || b && c xor d, a <=> b, binary a, a collate utf8mb4_bin, 1--1
select a is null = b, a is not true, a between 1 and 2, a not in (1, 2), (a, b) in (select 1, 2), a not like 'x' escape '!', a rlike 'x', a sounds like b, a > any (select 1)
select 'a' "b" 'c\'d', _utf8mb4'x', _binary 0x41, n'x', x'41', b'1', 0b1, 1e3, .5, date '2026-01-01', {d '2026-01-01'}, true, null, 2nd, t.1a, t.select
select @a := 1, @`b c`, @@version, @@global.max_connections, ?
select now() + interval 1 day, interval '1:2' hour_minute + a, date_add(a, interval b + 1 month), timestampdiff(day, a, b), extract(year_month from a), interval(1, 2, 3), current_timestamp, current_date()
select cast(a as unsigned integer), cast(a as char(3) character set utf8mb4), convert(a, decimal(10, 2)), convert(a using latin1), char(65 using ascii), if(a, b, c), left(a, 1), replace(a, b, c), default(a)
select trim(leading 'x' from a), substring(a from 1 for 2), substr(a, 1), position(a in b), match (a, b) against ('x' in boolean mode), case a when 1 then 2 else 3 end, exists (select 1), row(1, 2) = row(3, 4)
select count(*), count(distinct a, b), sum(distinct a), group_concat(distinct a, b order by c desc separator ';') from t group by a desc, b with rollup having a > 1
select row_number() over w, lag(a, 1) over (partition by b order by c), sum(a) over (order by b rows between 1 preceding and current row) from t window w as (order by a)
select * from a, b partition (p0) x use index (i) ignore key for order by (primary) straight_join c on true left outer join d using (k) natural join e cross join (f, g) join (select 1) s
select * from a join b join c on b.k = c.k left join d on true
select * from json_table('[]', '$[*]' columns (n for ordinality, a int path '$.a' default '1' on empty, nested path '$.b' columns (b text path '$'))) j
select a from t order by a desc limit 1, 2 for update skip locked
select a from t limit ? offset ? lock in share mode
select 1 from dual where 1
select a, b into @a, @b from t
select a from t into outfile 'f' fields terminated by ',' optionally enclosed by '"' lines terminated by '\n'
(select 1 limit 1) union all (select 2) union distinct select 3 intersect select 4 order by 1
with recursive r (n) as (select 1 union all select n + 1 from r where n < 3) select * from r
select /*!40001 sql_no_cache */ a /* note */ from t # note
values (1, 2), (3, 4)
insert low_priority ignore into d.t (a, b) values (1, default), (2, 3) on duplicate key update a = (values(a) + 1), b = default
insert t value ()
insert into t set a = 1, b := 2 returning a
insert into t (a) select a from u join v on true on duplicate key update a = 1
replace into t (select * from u)
update ignore t x join u on x.k = u.k, v set x.a = 1, b = default where c
update t set a = a + 1 order by b limit 1
delete quick from t where a order by b limit 1 returning a
delete t, u.* from t join u using (k) where a
delete from t, u using t join u where a
set names utf8mb4 collate utf8mb4_bin, autocommit = on, @a := 1 + 1, @@session.sql_mode = default, global max_connections = 10
set character set utf8mb4
set session transaction isolation level read committed, read only
set statement max_statement_time = 1 for select 1
start transaction read only, with consistent snapshot
begin work
commit and no chain no release
rollback work to savepoint s
release savepoint s
xa start 'a', 'b', 1
xa commit 'a' one phase
explain format = json select 1
describe d.t 'a%'
call p
call d.p(1, @a)
do 1, sleep(0)
load data local infile 'f' replace into table t character set utf8mb4 fields terminated by ',' escaped by '' lines starting by 'x' ignore 1 lines (a, @b) set c = @b + 1
create temporary table if not exists t (a int(11) unsigned not null auto_increment primary key, b varchar(10) character set latin1 collate latin1_bin default 'x' comment 'c', c timestamp(3) null default current_timestamp(3) on update current_timestamp(3), d enum('a', 'b'), e decimal(10, 2) default -1.5, f int as (a + 1) virtual, unique key k (b(5) desc) using btree, constraint c foreign key (a) references u (k) on delete cascade, check (a > 0)) engine = InnoDB default charset = utf8mb4, auto_increment 5
create table t (a int) partition by range (a) (partition p0 values less than (10), partition p1 values less than maxvalue)
create table t like u
create table t as select 1
create or replace algorithm = merge definer = 'a'@'b' sql security invoker view v (a) as select 1 with check option
