/* What nearly every file uses that deals with the system. */
#pragma once

#include "base/clock.h"
#include "base/common.h"
#include "base/file.h"
#include "base/log.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
