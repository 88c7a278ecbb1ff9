import java.math.BigDecimal;
import java.sql.*;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.*;

/** Uses Connector/J as an application and a database browser would, and prints what it saw. It takes URLs. */
public class ConnectorJ {
    public static void main(String[] urls) throws Exception {
        for (String url : urls) {
            try (Connection link = DriverManager.getConnection(url)) {
                write(link);
                browse(link);
            }
            System.out.println("====");
        }
    }

    static void print(String label, ResultSet rows, String... columns) throws SQLException {
        List<List<String>> all = new ArrayList<>();
        while (rows.next()) {
            List<String> row = new ArrayList<>();
            for (String column : columns) {
                Object value = rows.getObject(column);
                row.add(value instanceof byte[] bytes ? Arrays.toString(bytes) : String.valueOf(value));
            }
            all.add(row);
        }
        System.out.println(label + " " + all);
    }

    static void write(Connection link) throws SQLException {
        Statement plain = link.createStatement();
        plain.execute("CREATE TABLE item (id bigint AUTO_INCREMENT PRIMARY KEY, name varchar(40) NOT NULL, "
                + "price decimal(10,2), bytes blob, day date, at datetime(6), flag tinyint)");
        plain.execute("CREATE TABLE sale (item_id bigint, n int, FOREIGN KEY (item_id) REFERENCES item (id))");
        plain.execute("CREATE INDEX by_n ON sale (n)");
        link.setAutoCommit(false);
        PreparedStatement insert = link.prepareStatement(
                "INSERT INTO item (name, price, bytes, day, at, flag) VALUES (?, ?, ?, ?, ?, ?)",
                Statement.RETURN_GENERATED_KEYS);
        for (int i = 0; i < 3; i++) {
            insert.setString(1, "\u00e9'\\" + i);
            insert.setBigDecimal(2, i == 1 ? null : new BigDecimal("12.50"));
            insert.setBytes(3, new byte[] {0, (byte) (127 + i)});
            insert.setObject(4, LocalDate.of(2026, 1, 31));
            insert.setObject(5, LocalDateTime.of(2026, 1, 31, 1, 2, 3));
            insert.setBoolean(6, i > 0);
            insert.addBatch();
        }
        insert.executeBatch();
        print("keys", insert.getGeneratedKeys(), "GENERATED_KEY");
        link.commit();
        Savepoint start = link.setSavepoint();
        System.out.println("deleted " + plain.executeUpdate("DELETE FROM item"));
        link.rollback(start);
        link.setAutoCommit(true);

        PreparedStatement select = link.prepareStatement("SELECT * FROM item WHERE id >= ? ORDER BY id");
        select.setLong(1, 1);
        select.setFetchSize(1);
        print("rows", select.executeQuery(), "id", "name", "price", "bytes", "day", "at", "flag");
        select.setMaxRows(1);
        print("first", select.executeQuery(), "id");
        try {
            plain.execute("INSERT INTO item (id, name) VALUES (1, 'again')");
        } catch (SQLIntegrityConstraintViolationException e) {
            System.out.println("refused " + e.getErrorCode() + " " + e.getSQLState());
        }
        link.setReadOnly(true);
        System.out.println("state " + link.isValid(60) + " " + link.isReadOnly());
        link.setReadOnly(false);
    }

    static void browse(Connection link) throws SQLException {
        DatabaseMetaData about = link.getMetaData();
        String database = link.getCatalog();
        boolean isListed = false;
        for (ResultSet catalogs = about.getCatalogs(); catalogs.next();)
            isListed |= catalogs.getString(1).equals(database);
        System.out.println("listed " + isListed + " " + about.getSQLKeywords().contains("ZEROFILL"));
        print("tables", about.getTables(database, null, "%", new String[] {"TABLE"}), "TABLE_NAME", "TABLE_TYPE");
        print("columns", about.getColumns(database, null, "item", "%"), "COLUMN_NAME", "IS_NULLABLE",
                "ORDINAL_POSITION", "IS_AUTOINCREMENT");
        print("price", about.getColumns(database, null, "item", "price"), "TYPE_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS");
        print("primary", about.getPrimaryKeys(database, null, "item"), "COLUMN_NAME", "KEY_SEQ", "PK_NAME");
        print("imported", about.getImportedKeys(database, null, "sale"), "PKTABLE_NAME", "PKCOLUMN_NAME", "FKCOLUMN_NAME");
        print("exported", about.getExportedKeys(database, null, "item"), "FKTABLE_NAME", "FKCOLUMN_NAME");
        print("indexes", about.getIndexInfo(database, null, "sale", false, false), "COLUMN_NAME", "NON_UNIQUE");
        print("procedures", about.getProcedures(database, null, "%"), "PROCEDURE_NAME");
        print("functions", about.getFunctions(database, null, "%"), "FUNCTION_NAME");
    }
}
