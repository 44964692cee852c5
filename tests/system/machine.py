"""A virtual machine that boots the image of build-image, and logins to it by ssh."""

import os
import shlex
import socket
import subprocess
import time

GIB = 1 << 30
# Without KVM a boot takes a minute or two, and far longer on a busy host.
BOOT_SECONDS = 600
COMMAND_SECONDS = 300


def wait_until(condition, what, seconds=COMMAND_SECONDS):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Login:
    """One ssh connection, and so one session of logind, in which all the commands run."""

    def __init__(self, machine, user):
        self.machine, self.user = machine, user
        self.control = machine.work / f"{user}.ssh"
        self.control.unlink(missing_ok=True)
        self.connection = subprocess.Popen(self.ssh("-M", "-N"), stdin=subprocess.DEVNULL,
                                           stderr=subprocess.DEVNULL)
        wait_until(lambda: self.is_open() or self.connection.poll() is not None, "a login")

    def ssh(self, *options):
        return ["ssh", "-F", "none", "-i", self.machine.image / "key", "-S", self.control,
                "-p", str(self.machine.port), "-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes",
                "-o", "ConnectTimeout=30", "-o", "StrictHostKeyChecking=no", "-o", "LogLevel=ERROR",
                "-o", "UserKnownHostsFile=/dev/null", "-o", "KexAlgorithms=curve25519-sha256",
                *options, f"{self.user}@127.0.0.1"]

    def is_open(self):
        return self.control.exists()

    def attempt(self, script, stdin=subprocess.DEVNULL):
        return subprocess.run([*self.ssh(), "sh -ec " + shlex.quote(script)], stdin=stdin,
                              text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              timeout=COMMAND_SECONDS)

    def __call__(self, script, **options):
        """Runs a script that must succeed, and gives all that it printed."""
        done = self.attempt(script, **options)
        assert done.returncode == 0, f"{script}\ngave status {done.returncode}:\n{done.stdout}"
        return done.stdout.strip()

    def succeeds(self, script):
        return self.attempt(script).returncode == 0

    def wait_for(self, script):
        """Repeats it in the machine until it succeeds."""
        self(f"timeout {COMMAND_SECONDS // 2} sh -c "
             + shlex.quote(f"until {script}; do sleep 0.5; done 2>/dev/null"))

    def install(self, source, path):
        with open(source, "rb") as file:
            self(f"mkdir -p $(dirname {path}); cat >{path}; chmod 755 {path}", stdin=file)

    def close(self):
        self.connection.kill()
        self.connection.wait()


class Machine:
    """Its disks are the system's, a blank one for /home, and a blank one as a card. They last from
    one boot to the next, and the image itself never changes."""

    def __init__(self, image, work):
        self.image, self.work = image, work
        self.qemu = self.root = self.port = None
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b",
                        image / "disk", work / "system"], check=True)
        for name in ("home", "card"):
            with open(work / name, "wb") as disk:
                disk.truncate(2 * GIB)

    def boot(self):
        self.port = free_port()
        # In a virtual machine /dev/kvm may be there and not work, so it is used only if asked for.
        command = ["qemu-system-x86_64", "-accel", os.environ.get("ACCEL", "tcg"), "-m", "2G",
                   "-cpu", "Nehalem", "-smp", "1", "-nodefaults",
                   "-display", "none", "-serial", f"file:{self.work}/console",
                   "-kernel", self.image / "kernel", "-initrd", self.image / "initrd",
                   "-append", "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 mitigations=off",
                   "-device", "virtio-rng-pci",
                   "-nic", f"user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"]
        for name, kind in (("system", "qcow2"), ("home", "raw"), ("card", "raw")):
            command += ["-drive", f"file={self.work / name},format={kind},if=virtio"]
        self.qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        self.root = wait_until(self.try_root, "the boot", BOOT_SECONDS)
        self.root.wait_for("[ ! -e /run/nologin ]")

    def try_root(self):
        assert self.qemu.poll() is None, f"qemu has ended; see {self.work}/console"
        login = Login(self, "root")
        return login if login.is_open() else None

    def power_off(self):
        """Gives the seconds that it took."""
        began = time.monotonic()
        self.root.attempt("systemctl poweroff")
        self.qemu.wait(BOOT_SECONDS)
        self.root.close()
        return time.monotonic() - began

    def cut_power(self):
        """What the machine's kernel has not written to a disk is lost."""
        if self.qemu:
            self.qemu.kill()
            self.qemu.wait()
        if self.root:
            self.root.close()
