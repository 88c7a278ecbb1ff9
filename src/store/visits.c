#include "store/visits.h"

#include <unistd.h>

void visit_begin(visit_book *book, store_visit *visit) {
    if (visit->number) return;
    pthread_mutex_lock(&book->lock);
    *visit = (store_visit){++book->last_number, book->open};
    book->open = visit;
    pthread_mutex_unlock(&book->lock);
}

void visit_end(visit_book *book, store_visit *visit) {
    if (!visit->number) return;
    pthread_mutex_lock(&book->lock);
    store_visit **link = &book->open;
    while (*link != visit) link = &(*link)->next;
    *link = visit->next;
    *visit = (store_visit){0};
    pthread_mutex_unlock(&book->lock);
}

bool visits_outwait(visit_book *book, unsigned most_milliseconds, const atomic_bool *cancelled) {
    uint64_t last = 0;
    for (unsigned waited = 0;; waited++) {
        pthread_mutex_lock(&book->lock);
        if (!waited) last = book->last_number;
        const store_visit *earlier = book->open;
        while (earlier && earlier->number > last) earlier = earlier->next;
        pthread_mutex_unlock(&book->lock);
        if (!earlier) return true;
        if (waited == most_milliseconds || (cancelled && *cancelled)) return false;
        usleep(1000);
    }
}
