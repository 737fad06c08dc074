/** Holds so many MiB on the heap, for so many seconds. */
public class Heap {
    public static void main(String[] words) throws InterruptedException {
        byte[][] pieces = new byte[4 * Integer.parseInt(words[0])][];
        for (int i = 0; i < pieces.length; i++) {
            pieces[i] = new byte[256 * 1000];
        }
        Thread.sleep(1000L * Integer.parseInt(words[1]));
        System.exit(pieces[pieces.length - 1][0]);
    }
}
