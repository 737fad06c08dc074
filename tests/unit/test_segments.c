#include "fake_node.h"

TEST(a_segment_is_leftover_only_if_its_creator_was_seen_in_the_job) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    write_file(node.root, "proc/sysvipc/shm",
               "key shmid\n"
               "0 5 600 9 82 82 0 1000 1000 1000 1000 0 0 1700001001 %d 0\n"
               "0 6 600 9 99 99 0 1000 1000 1000 1000 0 0 1700001001 %d 0\n"
               "0 7 600 9 82 82 0 1000 1000 1000 1000 0 0 1700000100 %d 0\n",
               20 << 20, 8 << 20, 300 << 20);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 50);
    fake_exit(&node, 81);
    fake_exit(&node, 82);
    fake_sample(&node, 1);
    fake_restart(&node);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 20);
    assert_mib(fake_value(&node, NODE_SUSPECT), 8);
}

TEST(a_segment_is_not_given_to_a_later_holder_of_its_creators_id) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    write_file(node.root, "proc/sysvipc/shm",
               "0 5 600 9 83 83 0 1000 1000 1000 1000 0 0 1700001004 %d 0\n", 20 << 20);
    fake_sample(&node, 1);
    FAKE(&node, 83, 82, ALICE, .started = node.now + 0.1);
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, SLOT_USED), 30);
    fake_restart(&node);
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, SLOT_USED), 30);
}

TEST(a_segment_is_not_given_to_a_stored_member_that_has_gone) {
    for (uid_t user = ALICE; user <= BOB; user++) {
        AUTO_NODE node;
        fake_open_with_job(&node);
        fake_restart(&node);
        fake_exit(&node, 81);
        fake_exit(&node, 82); /* Its id passes to a login, which makes a segment and ends. */
        write_file(node.root, "proc/sysvipc/shm",
                   "0 5 600 9 82 82 0 %u 0 %u 0 0 0 1700001004 %d 0\n", user, user, 20 << 20);
        fake_sample(&node, 4);
        assert_mib(fake_value(&node, NODE_LEFTOVER), 0);
    }
}

TEST(a_segment_made_while_nothing_watched_is_the_jobs_if_its_creator_lives) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_restart(&node);
    write_file(node.root, "proc/sysvipc/shm",
               "0 5 600 9 82 82 0 1000 1000 1000 1000 0 0 1700001002 %d 0\n", 20 << 20);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 50);
}

TEST(an_attached_segment_counts_though_nobody_has_touched_it) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    write_file(node.root, "proc/sysvipc/shm",
               "0 5 600 9 82 82 1 1000 1000 1000 1000 0 0 1700001001 %d 0\n", 300 << 20);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 330);
}
