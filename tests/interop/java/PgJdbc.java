import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;
import org.postgresql.PGConnection;

/** Uses pgJDBC as a database tool and an application would, and prints what it saw. */
public class PgJdbc {
    static void print(String title, ResultSet rows, String... columns) throws SQLException {
        while (rows.next()) {
            List<String> cells = new ArrayList<>();
            for (String column : columns) cells.add(rows.getString(column));
            System.out.println(title + " " + cells);
        }
    }

    static void describe(Connection connection) throws SQLException {
        DatabaseMetaData meta = connection.getMetaData();
        System.out.println(meta.getDatabaseProductName() + " " + connection.getSchema() + " " + connection.isValid(60));
        System.out.println("keywords " + meta.getSQLKeywords().contains("vacuum") + " " + meta.getMaxColumnNameLength());
        print("schema", meta.getSchemas(), "TABLE_SCHEM");
        String[] kinds = {"TABLE", "VIEW", "SEQUENCE", "INDEX"};
        print("table", meta.getTables(null, null, "%", kinds), "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE", "REMARKS");
        for (String table : List.of("customers", "orders", "Old Orders")) {
            print("column", meta.getColumns(null, null, table, "%"), "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME", "COLUMN_SIZE",
                "DECIMAL_DIGITS", "IS_NULLABLE", "ORDINAL_POSITION", "COLUMN_DEF", "REMARKS", "IS_AUTOINCREMENT");
            print("key", meta.getPrimaryKeys(null, null, table), "COLUMN_NAME", "KEY_SEQ", "PK_NAME");
            print("index", meta.getIndexInfo(null, "public", table, false, true), "INDEX_NAME", "NON_UNIQUE",
                "ORDINAL_POSITION", "COLUMN_NAME", "ASC_OR_DESC");
            print("imported", meta.getImportedKeys(null, "public", table), "PKTABLE_NAME", "PKCOLUMN_NAME", "FKCOLUMN_NAME",
                "FK_NAME", "PK_NAME", "DELETE_RULE");
            print("exported", meta.getExportedKeys(null, "public", table), "FKTABLE_NAME", "FKCOLUMN_NAME");
        }
        print("best", meta.getBestRowIdentifier(null, "public", "orders", 0, true), "COLUMN_NAME");
        print("function", meta.getFunctions(null, "public", "%"), "FUNCTION_NAME");
        print("procedure", meta.getProcedures(null, "public", "%"), "PROCEDURE_NAME");
        print("type", meta.getUDTs(null, "public", "%", new int[] {Types.DISTINCT}), "TYPE_NAME");
        for (ResultSet types = meta.getTypeInfo(); types.next();)
            if (types.getString("TYPE_NAME").equals("_int8")) System.out.println("array type " + types.getInt("DATA_TYPE"));
        System.out.println("catalogs " + meta.getCatalogs().next());
    }

    /** From its fifth run on, the driver prepares a statement by name and asks for binary values. */
    static void work(Connection connection) throws Exception {
        Statement plain = connection.createStatement();
        plain.execute("CREATE TABLE v (id serial PRIMARY KEY, s text, n numeric(12, 3), f float8, d date, t timestamp, "
            + "z timestamptz, u uuid, l int[], b bytea, ok boolean)");
        connection.setAutoCommit(false);
        PreparedStatement insert = connection.prepareStatement(
            "INSERT INTO v (s, n, f, d, t, z, u, l, b, ok) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", new String[] {"id"});
        for (int i = 0; i < 8; i++) {
            Object[] values = {"it's é" + i, new BigDecimal("-12345.67" + i), i / 3.0, java.sql.Date.valueOf("2026-02-28"),
                Timestamp.valueOf("2026-07-01 12:00:00.5"), OffsetDateTime.parse("2026-01-01T00:00:00.000001+05:30"),
                new UUID(-i, i), connection.createArrayOf("int4", new Integer[] {i, null}), new byte[] {0, -1}, i % 2 == 0};
            for (int at = 0; at < values.length; at++) insert.setObject(at + 1, i == 7 ? null : values[at]);
            insert.addBatch();
        }
        System.out.println("batch " + Arrays.toString(insert.executeBatch()));
        print("generated", insert.getGeneratedKeys(), "id");
        connection.commit();

        PreparedStatement select = connection.prepareStatement("SELECT * FROM v WHERE id = ?");
        for (int id = 1; id <= 8; id++) {
            select.setInt(1, id);
            ResultSet row = select.executeQuery();
            row.next();
            for (int at = 1; at <= 11; at++) {
                Object value = row.getObject(at);
                if (value instanceof Array array) value = array.getArray();
                System.out.print(Arrays.deepToString(new Object[] {value}));
            }
            System.out.println();
        }

        Statement paged = connection.createStatement();
        paged.setFetchSize(3);
        for (ResultSet rows = paged.executeQuery("SELECT id FROM v ORDER BY id"); rows.next();)
            System.out.println("updated " + plain.executeUpdate("UPDATE v SET f = 0 WHERE id <= " + rows.getInt(1)));
        connection.rollback();
        connection.setAutoCommit(true);

        plain.execute("ALTER TABLE v ADD COLUMN later int");
        System.out.println("after a change " + select.executeQuery().getMetaData().getColumnCount());
        var copies = connection.unwrap(PGConnection.class).getCopyAPI();
        System.out.println("copied " + copies.copyIn("COPY v (id, s) FROM STDIN CSV", new StringReader("20,\"a,b\"\n")));
        StringWriter out = new StringWriter();
        copies.copyOut("COPY (SELECT s FROM v WHERE id = 20) TO STDOUT", out);
        System.out.print(out);

        connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        System.out.println("isolation " + connection.getTransactionIsolation());
        try {
            plain.setQueryTimeout(1);
            plain.execute("SELECT sum(a.n * b.n) FROM generate_series(1, 1000000) a(n), generate_series(1::int8, 1000000) b(n)");
        } catch (SQLException failure) {
            System.out.println("timed out " + failure.getSQLState());
        }
    }

    public static void main(String[] args) throws Exception {
        TimeZone.setDefault(TimeZone.getTimeZone("Europe/Berlin"));
        for (String url : args) {
            try (Connection connection = DriverManager.getConnection(url)) {
                describe(connection);
                work(connection);
            }
            System.out.println("=====");
        }
    }
}
