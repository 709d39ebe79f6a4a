# What fuzz/run and fuzz/coverage share. It is sourced in this folder.

mapfile -t targets < <(basename -s .rs src/bin/*.rs)
for target; do
    if [[ ! -f src/bin/$target.rs ]]; then
        echo "no target $target; there are: ${targets[*]}" >&2
        exit 2
    fi
done

# The targets are built with the versions that the workspace has locked.
cp -u ../Cargo.lock .

write_seeds() {
    cargo run --quiet --locked --manifest-path ../tests/Cargo.toml --example fuzz_seeds -- corpus
}

# Builds the targets in target/NAME with these compiler flags, and sets $programs. Naming the
# host as the target keeps the flags from build scripts.
build() {
    local folder=target/$1 host
    shift
    host=$(rustc --print host-tuple)
    RUSTFLAGS="$*" cargo build --quiet --release --target "$host" --target-dir "$folder"
    programs=$folder/$host/release
}
